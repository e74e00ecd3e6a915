"""Graphs that `backward` cannot go through."""
