# What the pipeline needs. volume.yaml, trainjob.yaml and serve.yaml are applied when wanted.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - config.yaml
  - mlflow.yaml
