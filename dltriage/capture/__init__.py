"""Turn what went wrong into a `Failure` that the rules can judge."""
