"""Runs the points that a folder does not have yet."""

import dataclasses
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from tqdm import tqdm

from iommusim.errors import InputError, SimulationError
from iommusim.program import Limits, Program
from iommusim.sweeps.plan import Planned, planned
from iommusim.sweeps.pool import Outcome, Outcomes, attempt, simulate_locally
from iommusim.sweeps.store import Folder
from iommusim.sweeps.sweep_file import Sweep
from iommusim.sweeps.table import write_results


@dataclasses.dataclass(frozen=True)
class Finished:
    folder: Folder
    points: int
    simulated: int
    failed: int


def job_count(jobs: int | None) -> int:
    if jobs is not None and not 1 <= jobs <= 4096:
        raise InputError("--jobs must be from 1 to 4096")
    return jobs or len(os.sched_getaffinity(0))


def _missing(plan: Iterable[Planned], folder: Folder | None) -> set[str]:
    return {point.digest for point in plan if folder is None or folder.load(point.digest) is None}


def _once_each(plan: Iterable[Planned], digests: set[str]) -> Iterator[Planned]:
    left = set(digests)
    for point in plan:
        if point.digest in left:
            left.remove(point.digest)
            yield point


def _outcomes(
    program: Program, points: Iterator[Planned], limits: Limits, jobs: int, scheduler: str | None
) -> Outcomes:
    if scheduler is None:
        return simulate_locally(program, points, limits, jobs)
    try:
        from iommusim.sweeps.cluster import simulate_on_cluster
    except ImportError:
        raise SimulationError(
            "a scheduler needs Dask; in the checkout, run: build/venv/bin/pip install -e '.[cluster]'"
        ) from None
    return simulate_on_cluster(program, points, limits, scheduler)


def _store(outcomes: Outcomes, count: int, folder: Folder) -> dict[str, str]:
    """Returns the errors by digest. They are not stored, so the next attempt tries those points again."""
    errors = {}
    with closing(outcomes):
        for digest, outcome in tqdm(outcomes, "simulating", count, leave=False, unit=" points", disable=None):
            if isinstance(outcome, str):
                errors[digest] = outcome
            else:
                folder.save(digest, outcome)
    return errors


def run_points(
    program: Program, points: Sequence[Planned], folder: Folder, jobs: int
) -> tuple[dict[str, Outcome], int]:
    """Each digest's outcome, and how many of them had to be simulated. The folder must be locked."""
    missing = _missing(points, folder)
    outcomes = simulate_locally(program, _once_each(points, missing), Limits(), jobs)
    errors = _store(outcomes, len(missing), folder)
    return {each.digest: folder.load(each.digest) or errors[each.digest] for each in points}, len(missing)


@contextmanager
def run_sweep(
    program: Program, sweep: Sweep, out: Path, jobs: int | None, scheduler: str | None = None
) -> Iterator[Finished]:
    """Runs the sweep and writes its results. The folder stays locked until the context ends."""
    jobs = job_count(jobs)
    folder = Folder(out)
    with planned(program, sweep) as plan, folder.locked():
        folder.forget_outputs()
        missing = _missing(plan, folder)
        outcomes = _outcomes(program, _once_each(plan, missing), sweep.limits, jobs, scheduler)
        errors = _store(outcomes, len(missing), folder)

        units = program.metrics()
        rows = ((point.labels, folder.load(point.digest) or errors[point.digest]) for point in plan)
        write_results(folder.results, sweep.axis_names(), list(units), rows)
        folder.write_manifest(
            {
                "title": sweep.title,
                "axes": sweep.axis_names(),
                "values": sweep.axis_values(),
                "groups": sweep.space.groups,
                "sampled": sweep.space.sample is not None,
                "units": units,
                "plots": [dataclasses.asdict(plot) for plot in sweep.plots],
            }
        )
        yield Finished(folder, plan.size, len(missing), sum(point.digest in errors for point in plan))


def estimate(program: Program, sweep: Sweep, out: Path | None, jobs: int | None) -> str:
    """Checks and counts the points, and times a few of those that are left. It stores nothing."""
    most_trials, longest_trial = 3, 5
    jobs = job_count(jobs)
    with planned(program, sweep) as plan:
        missing = _missing(plan, Folder(out) if out else None)
        if not missing:
            return f"{plan.size} points, none left to simulate"
        spacing = -(-len(missing) // most_trials)
        times = []
        for point in itertools.islice(_once_each(plan, missing), spacing // 2, None, spacing):
            started = time.monotonic()
            attempt(program, point.job, dataclasses.replace(sweep.limits, seconds=longest_trial))
            times.append(time.monotonic() - started)
    seconds = sum(times) / len(times) * -(-len(missing) // jobs)
    bound = "more than" if max(times) >= longest_trial else "about"
    duration = tqdm.format_interval(seconds + 1)
    return f"{plan.size} points, {len(missing)} to simulate: {bound} {duration} with {jobs} jobs"
