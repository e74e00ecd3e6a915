"""The front door in IPython: events, magics, widgets and settings."""
