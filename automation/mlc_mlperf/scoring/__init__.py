"""Turns LoadGen's accuracy log into scores, one module for each task."""
