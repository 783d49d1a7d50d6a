"""From a call on one library's array to its result: a request, a plan and an executor."""
