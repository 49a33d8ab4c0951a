"""Checks on several values together."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from iommusim.measurements.measurement import COORDINATES, Measurement
from iommusim.quantity import UNITS, amount
from iommusim.sweeps.document import Node
from iommusim.validation.limits import read_percent

GROUP_KEYS = ("mean_error", "rises_with", "order")


def mean_error(members: Sequence[Measurement], simulated: Sequence[float]) -> float:
    """In percent, without signs."""
    pairs = zip(members, simulated, strict=True)
    return statistics.fmean(abs(100 * (value / member.value - 1)) for member, value in pairs)


@dataclass(frozen=True)
class MeanError:
    members: list[Measurement]
    percent: float
    widened_by: ClassVar[str] = "mean_error"

    def holds(self, simulated: Sequence[float], percent: float) -> bool:
        return mean_error(self.members, simulated) <= percent

    def describe(self, percent: float) -> str:
        return f"mean error at most {percent:g}%"


@dataclass(frozen=True)
class Rising:
    """Each member's simulated value is above the one before, less `percent` of that one."""

    members: list[Measurement]
    along: str
    percent: float = 0
    widened_by: ClassVar[str] = "slack"

    def holds(self, simulated: Sequence[float], percent: float) -> bool:
        return all(later > earlier * (1 - percent / 100) for earlier, later in itertools.pairwise(simulated))

    def describe(self, percent: float) -> str:
        if percent:
            return f"no step falls by {percent:g}%"
        return f"rises along {', '.join(member.column(self.along) for member in self.members)}"


Group = MeanError | Rising


def _require_one_series(members: Sequence[Measurement], along: str, node: Node) -> None:
    for column in COORDINATES:
        count = len({member.column(column) for member in members})
        if column != along and count > 1:
            node.fail(f"the values may differ only in {along}; name one {column} under where")
    if len(members) < 2:
        node.fail(f"this needs values for two or more of {along}")


def _magnitude(member: Measurement, node: Node) -> float:
    amounts = (amount(member.x, kind) for kind in UNITS)
    value = next((each for each in amounts if each is not None), math.nan)
    if math.isnan(value):
        node.fail(f"the x {member.x!r} at {member.where} is not a number")
    return value


def read_group(fields: Mapping[str, Node], members: list[Measurement]) -> Group:
    if node := fields.get("mean_error"):
        for member in members:
            if not member.value:
                node.fail(f"the value at {member.where} is 0, so it has no relative error")
        return MeanError(members, read_percent(node))
    if rises := fields.get("rises_with"):
        _require_one_series(members, rises.one_of(["x"]), rises)
        return Rising(sorted(members, key=lambda member: _magnitude(member, rises)), "x")
    order = fields["order"]
    names = list(dict.fromkeys(member.protection for member in members))
    wanted = [item.one_of(names) for item in order.items()]
    if len(set(wanted)) < len(wanted):
        order.fail("a protection is listed twice")
    ordered = [member for name in wanted for member in members if member.protection == name]
    _require_one_series(ordered, "protection", order)
    return Rising(ordered, "protection")
