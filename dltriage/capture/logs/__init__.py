"""A log, or the errors saved in a notebook -> the failures that it shows."""
