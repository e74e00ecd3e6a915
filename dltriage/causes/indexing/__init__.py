"""Indices outside the tensor that they select from."""
