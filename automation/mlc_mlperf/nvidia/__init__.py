"""Drives NVIDIA's own submission code, through its Makefile."""
