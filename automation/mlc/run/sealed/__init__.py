"""Sealed scripts: those that see only their declared inputs and their dependencies' exports."""
