"""What a benchmark asks of a model: its samples, and the response that each one gets."""
