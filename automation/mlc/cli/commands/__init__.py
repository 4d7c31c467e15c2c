"""A module for each command, or for the commands on one kind of thing."""
