"""Text and JSON for the terminal: progress, listings, plans and failures."""
