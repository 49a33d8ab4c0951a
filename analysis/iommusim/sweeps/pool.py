"""Runs points on this machine's cores."""

import itertools
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from iommusim.errors import InputError, SimulationError
from iommusim.program import Job, Limits, Program, Report
from iommusim.sweeps.plan import Planned

Outcome = Report | str
"""A point's report, or its error."""
Outcomes = Generator[tuple[str, Outcome], None, None]
"""Each digest with its outcome, as it finishes. Closing it ends the simulations that are under way."""


def attempt(program: Program, job: Job, limits: Limits) -> Outcome:
    try:
        return program.simulate(job, limits)
    except (InputError, SimulationError) as error:
        return f"error: {error}"


def simulate_locally(program: Program, points: Iterable[Planned], limits: Limits, jobs: int) -> Outcomes:
    waiting = iter(points)
    running: dict[Future[Outcome], str] = {}
    with ThreadPoolExecutor(jobs) as pool:
        try:
            while True:
                for point in itertools.islice(waiting, 2 * jobs - len(running)):
                    running[pool.submit(attempt, program, point.job, limits)] = point.digest
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            if running:
                program.stop()
