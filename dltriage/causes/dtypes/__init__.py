"""Dtypes that do not fit."""
