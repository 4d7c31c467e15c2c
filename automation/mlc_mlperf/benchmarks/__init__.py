"""A benchmark's files: where they are, putting them in place, and telling the official ones."""
