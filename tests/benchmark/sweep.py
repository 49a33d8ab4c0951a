"""What a sweep costs beyond its simulations. Usage: sweep.py [time] [memory]."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from iommusim.program import Program
from iommusim.sweeps.document import load
from iommusim.sweeps.plan import planned
from iommusim.sweeps.store import Folder
from iommusim.sweeps.sweep_file import read_sweep

PROGRAM = Program()
TIMED_POINTS = 300
POINT_SECONDS = 0.2


def seconds_for(*arguments):
    started = time.monotonic()
    subprocess.run([PROGRAM.path, *arguments], check=True, capture_output=True)
    return time.monotonic() - started


def measure_time(scratch):
    run = scratch / "run.yaml"
    run.write_text("run: {warmup: 0, duration: 100ms}")
    duration = 100 * POINT_SECONDS / min(seconds_for("run", run) for _ in range(3))
    run.write_text(f"run: {{warmup: 0, duration: {duration:.1f}ms}}")
    (scratch / "sweep.yaml").write_text(
        f"base: run.yaml\naxes: {{iommu.walkers: [5, 6]}}\nseeds: {TIMED_POINTS // 2}"
    )

    def sweep(jobs):
        """Also returns the time that the points themselves say they took, in this same run."""
        out = scratch / f"jobs-{jobs}"
        seconds = seconds_for("sweep", scratch / "sweep.yaml", "--out", out, "--jobs", str(jobs))
        reports = [json.loads(path.read_text()) for path in (out / "runs").iterdir()]
        return seconds, sum(report["meta"]["wall_seconds"] for report in reports)

    (one, simulating), (two, simulating_in_two) = sweep(1), sweep(2)
    each, each_in_two = simulating / TIMED_POINTS, simulating_in_two / TIMED_POINTS
    print(f"{TIMED_POINTS} points of {each:.3f} s; with two jobs, {each_in_two:.3f} s")
    print(f"overhead with one job, process starts and report included: {100 * (one / simulating - 1):.1f}%")
    print(f"two jobs against one: {one / two:.2f} times as fast")


def measure_memory(scratch):
    """Simulating 100,000 points would take long and costs the parent nothing, so most are copies of one."""
    file, folder = scratch / "large.yaml", Folder(scratch / "large")
    file.write_text(
        "base: {workload.kind: dma, workload.window: 4KiB, run: {warmup: 0, duration: 2us}}\n"
        "axes: {iommu.walkers: {from: 1, to: 250}, iommu.iotlb.entries: {from: 1, to: 400}}"
    )
    sweep = read_sweep(load(file), scratch, [], PROGRAM.metrics())
    with planned(PROGRAM, sweep) as plan, folder.locked():
        report = PROGRAM.simulate(next(iter(plan)).job, sweep.limits)
        for index, point in enumerate(plan):
            if index % 100 != 0:
                folder.save(point.digest, report)
    parent = subprocess.Popen([PROGRAM.path, "sweep", file, "--out", folder.path])
    _, status, usage = os.wait4(parent.pid, 0)
    print(f"exit status {status}, peak memory of the parent: {usage.ru_maxrss * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["time", "memory"]:
        with tempfile.TemporaryDirectory() as path:
            {"time": measure_time, "memory": measure_memory}[name](Path(path))
