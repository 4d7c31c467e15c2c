"""What makes a run repeatable: its record, its lock, pinned answers and offline bundles."""
