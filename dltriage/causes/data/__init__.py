"""Samples that cannot be read or batched."""
