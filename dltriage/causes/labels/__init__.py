"""Class labels that a loss does not accept."""
