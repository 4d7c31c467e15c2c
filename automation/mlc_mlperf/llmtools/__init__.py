"""Tools beside MLPerf: timing any causal language model, and scoring generated text."""
