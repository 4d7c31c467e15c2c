"""What the basic scripts of the built-in library share: the host, Pythons, wheels, files."""
