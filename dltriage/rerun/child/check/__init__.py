"""Turn the invariants of healthy training on a run of the user's own code. Only for torch."""
