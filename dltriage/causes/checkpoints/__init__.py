"""Saved weights that do not load."""
