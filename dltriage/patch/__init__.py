"""Edits to source text. They replace spans, so comments, layout and magics stay as they were."""
