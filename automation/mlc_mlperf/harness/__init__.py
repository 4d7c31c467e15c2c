"""Runs LoadGen tests inside the benchmark's own environment; `job` is the way in."""
