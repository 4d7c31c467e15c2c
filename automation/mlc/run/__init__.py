"""The walk over a request: its phases, its steps as processes, and its record."""
