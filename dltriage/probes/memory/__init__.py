"""Whether a value's memory may be read. An array can outlive its memory, and reading it then kills the process."""
