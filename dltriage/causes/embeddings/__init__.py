"""Ids that an embedding table has no row for."""
