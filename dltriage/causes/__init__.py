"""The catalogue. Each `<topic>/<mistake>.py` holds one rule, and its docstring is that rule's page."""
