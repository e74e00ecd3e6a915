"""What must still hold of the training after an edit. Each module is one invariant, and gives its `objections`."""
