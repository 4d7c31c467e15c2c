"""What open and sealed scripts share in using the cache."""
