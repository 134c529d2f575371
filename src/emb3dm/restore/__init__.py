"""Running a trained model on photos. Needs only the base install."""
