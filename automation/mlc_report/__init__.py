"""The tables, charts and exports that all reports share. It knows nothing of scripts or MLPerf."""
