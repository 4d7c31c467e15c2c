"""From a user's request to finished results: the plan, targets, tests and their folders."""
