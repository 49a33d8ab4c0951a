"""Writes small captures, as tracefs prints them."""

from program import TRACES

CAPTURE = TRACES / "e1000e-strict.txt.gz"
PAGE = 4096


def write_capture(path, events, counter_clock=False):
    """Each event is (CPU, "map" or "unmap", first page, pages). They are 10 us apart."""
    lines = []
    for index, (cpu, name, page, pages) in enumerate(events):
        stamp = f"{5000 + 10 * index}" if counter_clock else f"5.{10 * index:06}"
        iova, size = page * PAGE, pages * PAGE
        fields = (
            f"paddr={iova + 2**33:#018x} size={size}"
            if name == "map"
            else f"size={size} unmapped_size={size}"
        )
        lines.append(f"  task-7 [{cpu:03}] ..s1. {stamp}: {name}: IOMMU: iova={iova:#018x} {fields}\n")
    path.write_text("".join(lines))
    return path


def ring_events(buffers, rounds, spare=0):
    """An Rx ring on CPU 0. With `spare` addresses, one that was freed waits for its turn, as in lazy mode."""

    def page(serial):
        return 0xF0000 + serial % (buffers + spare)

    events = [(0, "map", page(serial), 1) for serial in range(buffers)]
    for serial in range(buffers * rounds):
        events += [(0, "unmap", page(serial), 1), (0, "map", page(serial + buffers), 1)]
    return events
