"""A module for each topic of `dltriage/causes/`."""
