"""Runs an MLPerf request: makes the plan, finds targets, runs LoadGen and stores results."""
