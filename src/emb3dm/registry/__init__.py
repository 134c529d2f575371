"""MLflow tracking and model registration."""
