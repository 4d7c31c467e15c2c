"""MLPerf Inference: rounds, harness, scoring, logs and submissions. Never imports `mlc`."""
