"""The one way in which both sides of a comparison are timed."""

import resource

_MOST_RUNS = 7
_BUDGET_SECONDS = 3


def cpu_seconds():
    """CPU time of this process and of the workers that it has ended."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def fastest(call, fewest_runs=1):
    """The least CPU time of a few calls, and the result."""
    times = []
    while len(times) < fewest_runs or (len(times) < _MOST_RUNS and sum(times) < _BUDGET_SECONDS):
        start = cpu_seconds()
        result = call()
        times.append(cpu_seconds() - start)
    return min(times), result
