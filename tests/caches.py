"""What anypad keeps between calls, for the tests that count it or must start without it."""

from collections import deque
from contextlib import contextmanager
from unittest import mock

from anypad._engine import cache, planning, running


def forget_all():
    for kept in (cache.REQUESTS, cache.INDEX, cache.READINGS, cache.ADJOINTS, planning.PLAN_AGES):
        kept.clear()
    for kept in (cache.REQUESTS, cache.READINGS, cache.ADJOINTS):
        kept._ages.clear()


def plan_count():
    """How many plans that were made in Python are kept."""
    owners = [entry.plans for entry in cache.REQUESTS.values() if entry.plans is not None]
    return sum(len(plans.kept or ()) for plans in owners)


@contextmanager
def set_aside():
    """Within it, no request is known. Those that were come back afterwards."""
    requests = cache.Cache()
    plan_ages = deque()
    with (
        mock.patch.object(running, "REQUESTS", requests),
        mock.patch.object(planning, "PLAN_AGES", plan_ages),
        mock.patch.dict(cache.INDEX, clear=True),
    ):
        yield
    # A cache and its ages are a cycle, which would hold the entries until it is collected.
    requests.clear()
    plan_ages.clear()
