"""Make one small mechanical slip in a healthy notebook, and score dltriage on it. Nobody has to label anything."""
