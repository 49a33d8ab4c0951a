"""Where a fit's measurements come from: a table, a host's bundle, or the counters of pcm-iio."""

import sys
from collections.abc import Mapping
from pathlib import Path

from iommusim.errors import InputError, Location
from iommusim.hosts.matching import Match
from iommusim.hosts.pcm_iio import is_pcm_iio, read_pcm_iio
from iommusim.measurements.csv_file import read_measurements
from iommusim.measurements.measurement import Measurement
from iommusim.program import Program


def _of_one_run(run: Path, protection: str, values: Mapping[str, float]) -> list[Measurement]:
    return [
        Measurement("", run.name, "", protection, name, value, Location(str(run)))
        for name, value in values.items()
    ]


def _from_bundle(program: Program, bundle: Path, scratch: Path) -> list[Measurement]:
    match = Match(program, bundle)
    run = scratch / "host.yaml"
    run.write_text(match.run_file(), encoding="utf-8")
    return _of_one_run(run, match.choices["protection"].text, match.measured)


def _from_pcm_iio(program: Program, file: Path, run: Path | None) -> list[Measurement]:
    if run is None:
        raise InputError.at(
            Location(str(file)), "pcm-iio does not say what ran; describe it with --config RUN.yaml"
        )
    stack, settings = read_pcm_iio(file), program.settings(run, [])
    print(f"Using {stack.samples} samples of {stack.name}, which had the most DMA", file=sys.stderr)
    moved = stack.dma_bytes_per_second()
    values = {
        "throughput_gbps": moved * 8 / 1e9,
        **stack.misses(moved / float(settings["report.page_bytes"].text)),
    }
    return _of_one_run(run, settings["protection"].text, values)


def read_source(program: Program, source: Path, run: Path | None, scratch: Path) -> list[Measurement]:
    """`scratch` is a folder that must outlive the measurements."""
    if not source.is_dir() and is_pcm_iio(source):
        return _from_pcm_iio(program, source, run)
    if run is not None:
        raise InputError.at(
            Location(f"--config {run}"), "only a file of pcm-iio needs it; use --set to change a run"
        )
    return _from_bundle(program, source, scratch) if source.is_dir() else read_measurements(source)
