"""A notebook whose variables no longer match its text."""
