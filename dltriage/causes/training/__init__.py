"""What a check sees of training that raises nothing."""
