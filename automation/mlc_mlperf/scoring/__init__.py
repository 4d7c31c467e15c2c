"""The built-in benchmarks' scorers, which turn LoadGen's accuracy log into scores."""
