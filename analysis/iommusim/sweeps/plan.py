"""Every point of a sweep, checked and hashed. It is kept on disk, so that its size costs no memory."""

import functools
import hashlib
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from tqdm import tqdm

from iommusim.errors import InputError
from iommusim.files import digest_of
from iommusim.program import Job, Program
from iommusim.sweeps.sweep_file import Sweep


@dataclass(frozen=True)
class Planned:
    labels: list[str]
    """Its value on each axis, as the user wrote it."""
    digest: str
    job: Job


class Plan:
    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self.size = 0

    def add(self, point: Planned) -> None:
        print(json.dumps([point.labels, point.digest, point.job.keys, point.job.trace]), file=self._spool)
        self.size += 1

    def __iter__(self) -> Iterator[Planned]:
        self._spool.seek(0)
        for line in self._spool:
            labels, digest, keys, trace = json.loads(line)
            yield Planned(labels, digest, Job(keys, trace))


def _checked_points(program: Program, sweep: Sweep) -> Iterator[Planned]:
    content_of = functools.cache(digest_of)
    warned = set()
    with program.resolver() as resolve:
        for point in tqdm(sweep.points(), "checking", unit=" points", disable=None, leave=False, delay=1):
            trace = sweep.trace_of(point)
            try:
                resolved = resolve(sweep.layers_of(point), trace)
            except InputError as error:
                values = ", ".join(f"{name}={node.text()}" for name, node in point.items())
                raise InputError(f"{error} (at the point {values})") from None
            for warning in resolved.warnings:
                if warning not in warned:
                    warned.add(warning)
                    print(f"warning: {warning}", file=sys.stderr)
            inputs = [content_of(program.path), content_of(trace) if trace else "", resolved.values]
            digest = hashlib.sha256("\n".join(inputs).encode()).hexdigest()[:32]
            yield Planned([node.text() for node in point.values()], digest, resolved.job)


@contextmanager
def planned(program: Program, sweep: Sweep) -> Iterator[Plan]:
    """Raises InputError for the first point that cannot run."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        plan = Plan(spool)
        for point in _checked_points(program, sweep):
            plan.add(point)
        yield plan
