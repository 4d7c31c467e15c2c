"""Sweeps: one script run over the product of some axes, with a stored row for each point."""
