apiVersion: apps/v1
kind: Deployment
metadata:
  name: emb3dm-mlflow
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: emb3dm-mlflow}
  template:
    metadata:
      # A Kubeflow profile's mesh policy would turn away the pipeline's pods, which have no sidecar.
      labels: {app: emb3dm-mlflow, sidecar.istio.io/inject: "false"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mlflow
          image: emb3dm-mlflow:0.1.0
          env:
            - {name: MLFLOW_SERVER_ALLOWED_HOSTS, value: "emb3dm-mlflow:5000,localhost:*,127.0.0.1:*"}
          envFrom:
            - configMapRef: {name: emb3dm-config}
            - secretRef: {name: emb3dm-credentials}
          ports:
            - containerPort: 5000
          readinessProbe:
            httpGet: {path: /health, port: 5000}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /mlflow}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: emb3dm-mlflow}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: emb3dm-mlflow
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: emb3dm-mlflow
spec:
  selector: {app: emb3dm-mlflow}
  ports:
    - {name: http, port: 5000}
---
# MLflow asks for no password, so only this namespace's pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: emb3dm-mlflow
spec:
  podSelector:
    matchLabels: {app: emb3dm-mlflow}
  ingress:
    - from:
        - podSelector: {}
