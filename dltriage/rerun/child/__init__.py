"""The code that runs inside the rerun's process, never in the user's kernel."""
