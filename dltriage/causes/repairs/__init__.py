"""Small edits that know no particular mistake. None of them is offered until a trial has passed it.

Each has a cost, which says how unlikely it is before any trial: low for what puts to use something that the user made
and never used, or does here what they do elsewhere, and higher with the distance from the failure.
"""
