"""The built-in benchmarks' tasks: they read the data, prepare samples and build responses."""
