"""The parts that every report is made of. It knows nothing of scripts or MLPerf."""
