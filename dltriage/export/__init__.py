"""Reproduction notebooks. `docs/repro.md` describes them."""
