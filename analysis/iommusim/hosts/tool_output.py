"""What lspci and ethtool print."""

import re
from dataclasses import dataclass

_GENERATIONS = {"2.5": 1, "5": 2, "8": 3, "16": 4, "32": 5, "64": 6}


@dataclass(frozen=True, order=True)
class Link:
    generation: int
    lanes: int

    def __str__(self) -> str:
        return f"PCIe {self.generation}.0 x{self.lanes}"


class PciDevice:
    """One device of `lspci -vvv`. Whatever it does not show is None."""

    def __init__(self, dump: str, address: str) -> None:
        # lspci leaves out the domain if all are 0.
        start = rf"^(?:0000:)?{re.escape(address.removeprefix('0000:'))} "
        found = re.search(start + r".*?(?=^\S|\Z)", dump, re.MULTILINE | re.DOTALL | re.IGNORECASE)
        self._text = found[0] if found else ""
        self.link, self.best_link = self._link("LnkSta"), self._link("LnkCap")
        sizes = re.search(r"MaxPayload (\d+) bytes, MaxReadReq (\d+) bytes", self._text)
        self.max_payload = int(sizes[1]) if sizes else None
        self.max_read_request = int(sizes[2]) if sizes else None
        self.uses_ats = bool(re.search(r"ATSCtl:\s*Enable\+", self._text))

    def _link(self, field: str) -> Link | None:
        found = re.search(rf"{field}:.*?Speed ([\d.]+)GT/s.*?Width x([1-9]\d*)", self._text)
        return Link(_GENERATIONS[found[1]], int(found[2])) if found and found[1] in _GENERATIONS else None

    def is_downgraded(self) -> bool:
        return bool(self.link and self.best_link and self.link < self.best_link)


def ethtool_fields(text: str) -> dict[str, str]:
    """By lower-case name. The current settings follow the maximums, and so replace them."""
    pairs = (line.partition(":") for line in text.splitlines())
    return {name.strip().lower(): value.strip() for name, _, value in pairs if value.strip()}


def ethtool_count(fields: dict[str, str], name: str) -> int | None:
    """Old versions print 0 for what a NIC lacks, and new ones n/a."""
    value = fields.get(name, "")
    return int(value) or None if value.isdecimal() else None
