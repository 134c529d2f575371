# Serves the champion. A pod reads the alias when it starts, so restart the deployment after a promotion.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: emb3dm-serve
spec:
  selector:
    matchLabels: {app: emb3dm-serve}
  template:
    metadata:
      labels: {app: emb3dm-serve}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: emb3dm-serve:0.1.0
          args: [--model-uri, "models:/emb3dm@champion"]
          envFrom:
            - configMapRef: {name: emb3dm-config}
            - secretRef: {name: emb3dm-credentials, optional: true}
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet: {path: /ping, port: 8080}
          resources:
            requests: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: emb3dm-serve
spec:
  selector: {app: emb3dm-serve}
  ports:
    - {name: http, port: 8080}
