"""What a host did between a bundle's two sets of counters."""

import re
import statistics
from dataclasses import dataclass

from iommusim.errors import InputError
from iommusim.hosts.bundle import Bundle
from iommusim.hosts.tool_output import ethtool_count, ethtool_fields

HEADERS = 66
"""Ethernet, IP and TCP with timestamps, which the NIC's counters include."""
MINOR_DIRECTION = 0.1
BUSY_SHARE = 0.25
"""A CPU is the workload's if it has this share of the busiest one's load."""
# Drivers put what the NIC itself dropped under different names, some of them twice.
SYSFS_DROPS = ("rx_dropped", "rx_missed_errors", "rx_fifo_errors")
DRIVER_DROPS = ("rx_discards_phy", "rx_out_of_buffer", "port.rx_dropped", "rx_dropped.nic")


@dataclass(frozen=True)
class Load:
    gbps: dict[str, float]
    """Payload, by direction. One that carries only ACKs is left out."""
    drop_percent: float
    busy_cpus: dict[int, float]
    """Each one's load in percent."""
    connections: int | None
    retransmit_percent: float

    def cpu_percent(self) -> float | None:
        return statistics.fmean(self.busy_cpus.values()) if self.busy_cpus else None

    def is_at_ease(self) -> bool:
        return max(self.drop_percent, self.retransmit_percent) < 0.01 and all(
            load < 80 for load in self.busy_cpus.values()
        )


def _busy_cpus(bundle: Bundle) -> dict[int, float]:
    def ticks(name: str) -> dict[int, list[int]]:
        rows = re.findall(r"^cpu(\d+)((?: +\d+){8})", bundle.text(name), re.MULTILINE)
        return {int(cpu): list(map(int, columns.split())) for cpu, columns in rows}

    before, after = ticks("stat-before.txt"), ticks("stat-after.txt")
    loads = {}
    for cpu in sorted(before.keys() & after.keys()):
        spent = [later - earlier for earlier, later in zip(before[cpu], after[cpu], strict=True)]
        idle, waiting_for_io = spent[3:5]
        if sum(spent) > idle + waiting_for_io:
            loads[cpu] = 100 * (1 - (idle + waiting_for_io) / sum(spent))
    return {cpu: load for cpu, load in loads.items() if load >= BUSY_SHARE * max(loads.values())}


def _tcp_counters(text: str) -> dict[str, int]:
    rows = re.search(r"^Tcp: (.*)\nTcp: (.*)", text, re.MULTILINE)
    names, values = (rows[1].split(), rows[2].split()) if rows else ([], [])
    return {name: int(value) for name, value in zip(names, values, strict=False) if value.isdecimal()}


def _driver_drops(text: str) -> int:
    fields = ethtool_fields(text)
    return sum(ethtool_count(fields, name) or 0 for name in DRIVER_DROPS)


def read_load(bundle: Bundle) -> Load:
    before, after = bundle.json("counters-before.json"), bundle.json("counters-after.json")

    def change(name: str) -> float:
        if (grown := after.required_number(name) - before.required_number(name)) < 0:
            raise InputError.at(after.where, f"{name} fell, as after a reset of the NIC; capture again")
        return grown

    gbps = {
        way: (change(f"{way}_bytes") - HEADERS * change(f"{way}_packets")) * 8 / bundle.seconds / 1e9
        for way in ("rx", "tx")
    }
    if max(gbps.values()) < 0.001:
        raise InputError.at(after.where, "the NIC carried under 1 Mb/s; capture while the workload runs")
    dropped = max(
        sum(change(name) for name in SYSFS_DROPS if before.number(name) is not None),
        _driver_drops(bundle.text("ethtool-S-after.txt"))
        - _driver_drops(bundle.text("ethtool-S-before.txt")),
    )
    tcp_before, tcp = (_tcp_counters(bundle.text(f"snmp-{when}.txt")) for when in ("before", "after"))
    retransmitted, sent = (tcp.get(name, 0) - tcp_before.get(name, 0) for name in ("RetransSegs", "OutSegs"))
    return Load(
        gbps={way: rate for way, rate in gbps.items() if rate >= MINOR_DIRECTION * max(gbps.values())},
        drop_percent=100 * dropped / max(1, dropped + change("rx_packets")),
        busy_cpus=_busy_cpus(bundle),
        connections=tcp.get("CurrEstab"),
        retransmit_percent=100 * retransmitted / max(1, sent),
    )
