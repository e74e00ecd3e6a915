"""What can be said before a rerun."""
