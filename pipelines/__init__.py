"""The Kubeflow DAG, and the commands that compile it, run it locally and submit it."""
