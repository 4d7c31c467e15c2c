"""Runs `mlc` on another machine, over one connection of the user's own `ssh`."""
