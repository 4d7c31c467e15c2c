"""Runs LoadGen tests in the benchmark's own Python environment. `job` is the interface."""
