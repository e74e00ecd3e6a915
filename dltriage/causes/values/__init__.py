"""Probabilities out of range, NaN and infinity."""
