"""How the rules read a log, where there are no live values: by the wording, the frames and the warnings."""
