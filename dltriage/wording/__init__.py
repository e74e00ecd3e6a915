"""Phrases and rows of evidence that many findings share."""
