"""Cache entries, locks and downloaded blobs. Knows nothing of scripts."""
