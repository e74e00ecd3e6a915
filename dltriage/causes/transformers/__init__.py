"""Mistakes in the use of the transformers library."""
