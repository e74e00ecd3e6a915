"""The questions that rules share. It holds no rule."""
