"""Whether a value that was refused is what the user meant. Only then may a patch make room for it."""
