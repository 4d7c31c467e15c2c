"""The programs that steps start."""
