"""What an operation required and what it was given, each with its source."""
