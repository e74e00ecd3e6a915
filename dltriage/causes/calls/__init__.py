"""Arguments that reach the wrong parameter."""
