"""The built-in backends that run a model in the harness's process, one module per framework."""
