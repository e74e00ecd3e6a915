"""The fast scan: the user's real loop and every index check, with shapes in the place of float arithmetic."""
