"""Locates, prepares and identifies the models and data sets of benchmarks."""
