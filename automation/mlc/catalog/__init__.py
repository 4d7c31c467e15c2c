"""Repos, the scripts in them, and the index that finds a script by its tags."""
