# MLflow with PostgreSQL and S3, for one machine. docs/kubeflow.md has the command.
name: emb3dm

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a key for the S3 server}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a secret of 8 or more characters for the S3 server}

services:
  postgres:
    image: postgres:17.5
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mlflow]
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    command: [mini, -dir=/data, -master.telemetry=false, -admin.ui=false, -webdav=false]
    environment: *s3-credentials
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]

  mlflow:
    image: emb3dm-mlflow:0.1.0
    build: {context: .., dockerfile: docker/Dockerfile, target: mlflow}
    environment:
      <<: *s3-credentials
      AWS_ENDPOINT_URL: http://s3:8333
      PGPASSWORD: ${POSTGRES_PASSWORD}
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow@postgres/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: s3://emb3dm/mlflow
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_started}

volumes:
  postgres:
  s3:
