"""Hypotheses that know no particular mistake: one for each side of a mismatch, and one for what lies before both."""
