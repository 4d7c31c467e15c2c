"""Comparing results with each other, and with those that MLCommons has published."""
