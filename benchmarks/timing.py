"""Time rivals in turn, so that a change in the machine's load touches them alike."""

import time
from collections.abc import Callable
from statistics import median


def race(jobs: dict[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Return each job's median seconds over interleaved rounds, after a warm-up."""

    def seconds(job: Callable[[], object], repeats: int = 1) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            job()
        return (time.perf_counter() - start) / repeats

    repeats = {}
    for name, job in jobs.items():
        is_slow = seconds(job) > 10
        repeats[name] = 1 if is_slow else max(int(0.2 / seconds(job)), 1)
    times = [{name: seconds(jobs[name], repeats[name]) for name in jobs} for _ in range(rounds)]
    return {name: median(row[name] for row in times) for name in jobs}
