"""Edits to source text: building them, and writing them to files.

They replace spans, so comments, layout and magics stay as they were.
"""
