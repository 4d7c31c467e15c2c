"""One module for each framework that can run a model."""
