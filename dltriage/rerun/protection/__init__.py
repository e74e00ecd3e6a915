"""Keep a rerun from acting on the user's files or on the world. It guards against accidents, not hostile code."""
