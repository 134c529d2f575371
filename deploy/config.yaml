apiVersion: v1
kind: ConfigMap
metadata:
  name: emb3dm-config
data:
  MLFLOW_TRACKING_URI: http://emb3dm-mlflow:5000
  AWS_DEFAULT_REGION: us-east-1
  # For an S3 service other than Amazon's:
  # AWS_ENDPOINT_URL: http://s3.storage.svc:9000

  # The MLflow server's own stores. The same keys in the secret take precedence.
  MLFLOW_ARTIFACTS_DESTINATION: s3://emb3dm/mlflow
  MLFLOW_BACKEND_STORE_URI: sqlite:////mlflow/mlflow.db
