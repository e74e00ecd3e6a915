"""Saved parameters, as names and shapes. Nothing here imports a framework or unpickles a file."""
