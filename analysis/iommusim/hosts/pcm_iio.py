"""The CSV of Intel's pcm-iio, whose values are already per second."""

import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from iommusim.errors import InputError, Location
from iommusim.files import read_text

# Ice Lake and later count the PTcaches' hits, which give no miss rate.
_METRICS = {
    "iotlb miss": "iotlb_misses_per_page",
    "vt-d l1 miss": "ptcache_l1_misses_per_page",
    "vt-d l2 miss": "ptcache_l2_misses_per_page",
    "vt-d l3 miss": "ptcache_l3_misses_per_page",
    "vt-d mem read": "memory_reads_per_page",
    "iommu mem access": "memory_reads_per_page",
}
_DMA = ("ib write", "ib read")
_HEADER = re.compile(r"socket(.)(?:root port\1)?name\1(?:part\1)?ib write", re.IGNORECASE)

Sample = dict[str, dict[str, float]]
"""By stack, each column's sum over the stack's parts."""


@dataclass(frozen=True)
class Stack:
    """The I/O stack with the most DMA, averaged over the samples."""

    name: str
    samples: int
    rates: dict[str, float]

    def dma_bytes_per_second(self) -> float:
        return sum(self.rates.get(name, 0) for name in _DMA)

    def misses(self, pages_per_second: float) -> dict[str, float]:
        known = (name for name in _METRICS if name in self.rates)
        return {_METRICS[name]: self.rates[name] / pages_per_second for name in known}


def is_pcm_iio(path: Path) -> bool:
    return bool(_HEADER.search(read_text(path)))


def _value(cell: str, where: Location) -> float:
    found = re.fullmatch(r"(\d+) *([KMGT]?)", cell, re.IGNORECASE)
    if not found:
        raise InputError.at(where, f"{cell!r} is not a count")
    return float(int(found[1]) * 1000 ** " KMGT".index(found[2].upper() or " "))


def _columns(header: str, delimiter: str) -> list[str]:
    names = [cell.strip().lower().removesuffix(" (bytes)") for cell in header.split(delimiter)]
    if "part" not in names:  # Versions before 202207 left it out, although the rows have it.
        names.insert(names.index("name") + 1, "part")
    return names


def _samples(path: Path) -> list[Sample]:
    text = read_text(path)
    samples: list[Sample] = []
    rows: Counter[int] = Counter()
    names: list[str] = []
    delimiter = ""
    # The tool is usually killed, so a last line without its end is cut.
    for number, line in enumerate(text.splitlines(keepends=True), 1):
        where = Location(str(path), number)
        if header := _HEADER.search(line):
            delimiter = header[1]
            names = _columns(line, delimiter)
            samples.append(defaultdict(lambda: defaultdict(float)))
        elif samples and line.endswith(("\n", "\r")) and line.replace(delimiter, "").strip():
            cells = [cell.strip() for cell in line.strip().rstrip(delimiter).split(delimiter)]
            first_value = names.index("part") + 1
            if not first_value < len(cells) <= len(names):
                raise InputError.at(where, f"{len(cells)} cells do not fit the header's {len(names)}")
            stack = samples[-1][f"{cells[names.index('socket')]} {cells[names.index('name')]}"]
            for name, cell in zip(names[first_value:], cells[first_value:], strict=False):
                stack[name] += _value(cell, where)
            rows[len(samples)] += 1
    return samples[:-1] if rows[len(samples)] < rows[1] else samples


def read_pcm_iio(path: Path) -> Stack:
    samples = _samples(path)
    if not any(samples):
        raise InputError.at(
            Location(str(path)), "no sample of pcm-iio; record some with `pcm-iio 1 -csv=FILE`"
        )

    def mean(stack: str) -> Stack:
        own = [sample[stack] for sample in samples if stack in sample]
        return Stack(stack, len(own), {name: statistics.fmean(each[name] for each in own) for name in own[0]})

    stacks = dict.fromkeys(stack for sample in samples for stack in sample)
    busiest = max(map(mean, stacks), key=Stack.dma_bytes_per_second)
    if busiest.dma_bytes_per_second() == 0:
        raise InputError.at(Location(str(path)), "no stack had any DMA")
    return busiest
