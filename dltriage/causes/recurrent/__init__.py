"""Recurrent layers: their states, their axes and their results."""
