"""Which script runs when a repo of the user's and the built-in library could both serve."""
