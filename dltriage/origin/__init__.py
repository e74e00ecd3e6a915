"""Where a value came from: a walk backwards through the user's code, helped by the values that are still alive."""
