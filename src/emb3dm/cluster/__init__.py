"""What runs inside the Kubeflow components. Knows kfp only by its artifacts' paths."""
