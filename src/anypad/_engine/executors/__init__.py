"""The ways to run a plan. Each has a `prepare`, which gives None for a job that it declines."""
