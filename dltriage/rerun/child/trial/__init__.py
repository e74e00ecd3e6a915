"""What a trial adds to a rerun: a recording of what the run does, for the judge to compare with another."""
