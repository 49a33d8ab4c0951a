"""Runs a script as if a kernel stood behind a mock tree: mock_kernel.py ROOT PLAN SCRIPT ARGUMENTS...

A new tracefs instance gets its files, and packets arrive whenever the script sleeps. PLAN, in JSON, has:

events     the tracepoints that exist
burst      packets that arrive at once when tracing starts
refuse     the name of an errno with which making an instance fails
signal     a signal's name and the stage at which it comes: made, tracing, saving or removing
ignore     the name of a signal that the script starts with ignored
intruder   a folder that someone else makes during the trace
"""

import errno
import functools
import gzip
import json
import os
import runpy
import signal
import sys
import time

PACKETS_PER_SECOND = 5000
EVENT_BYTES = 32
PACKET_BYTES = 1500
real_mkdir, real_rmdir, real_sleep, real_gzip_open = os.mkdir, os.rmdir, time.sleep, gzip.open


class Kernel:
    def __init__(self, root, plan):
        self.root, self.plan = Path(root), plan
        self.instance = None
        self.packets = 0
        self.lines = []

    def stage(self, name):
        signal_name, stage = self.plan.get("signal", (None, None))
        if stage == name:
            os.kill(os.getpid(), signal.Signals[signal_name])

    def mkdir(self, path, *arguments, **options):
        if Path(path).parent.name != "instances":
            return real_mkdir(path, *arguments, **options)
        if "refuse" in self.plan:
            number = getattr(errno, self.plan["refuse"])
            raise OSError(number, os.strerror(number), str(path))
        real_mkdir(path)
        self.instance = Path(path)
        files = {"tracing_on": "1", "trace_clock": "[local] global mono", "buffer_size_kb": "1410"}
        files.update({"options/raw": "1", "options/overwrite": "0", "options/disable_on_free": "0"})
        files.update({f"events/{event.replace(':', '/')}/enable": "0" for event in self.plan["events"]})
        for name, text in files.items():
            self.write(name, text)
        self.write("events/enable", "0")
        self.publish()
        return self.stage("made")

    def rmdir(self, path, *arguments, **options):
        if Path(path) != self.instance:
            return real_rmdir(path, *arguments, **options)
        self.stage("removing")
        self.instance.rename(self.root.parent / "removed-instance")  # For the test to look at.
        self.instance = None
        return None

    def gzip_open(self, *arguments, **options):
        self.stage("saving")
        return real_gzip_open(*arguments, **options)

    def read(self, name):
        return (self.instance / name).read_text().strip()

    def write(self, name, text):
        (self.instance / name).parent.mkdir(parents=True, exist_ok=True)
        (self.instance / name).write_text(text + "\n")

    def publish(self):
        """All events are on the second of two CPUs."""
        kept = self.lines[-int(self.read("buffer_size_kb")) * 1024 // EVENT_BYTES :]
        for cpu, (entries, written) in enumerate([(0, 0), (len(kept), len(self.lines))]):
            self.write(
                f"per_cpu/cpu{cpu}/stats",
                f"entries: {entries}\noverrun: {written - entries}\ncommit overrun: 0\n"
                f"bytes: {entries * EVENT_BYTES}\ndropped events: 0",
            )
        header = f"# entries-in-buffer/entries-written: {len(kept)}/{len(self.lines)}   #P:2"
        self.write("trace", "\n".join([header, *kept]))

    def trace_packet(self, number):
        start = f"          <idle>-0       [001] ..s1. {100 + number / PACKETS_PER_SECOND:.6f}:"
        iova = 0xFFF00000 + number % 64 * 4096
        pages = f"IOMMU: iova={iova:#018x} - {iova + 4096:#018x}"
        for event, rest in (
            ("map", f"paddr={iova << 1:#018x} size=4096"),
            ("unmap", "size=4096 unmapped_size=4096"),
        ):
            if f"iommu:{event}" in self.plan["events"] and self.read(f"events/iommu/{event}/enable") == "1":
                self.lines.append(f"{start} {event}: {pages} {rest}")

    def sleep(self, seconds):
        arrivals = round(seconds * PACKETS_PER_SECOND)
        if self.instance and self.read("tracing_on") == "1":
            self.stage("tracing")
            if "intruder" in self.plan:
                real_mkdir(self.plan.pop("intruder"))
            arrivals += self.plan.pop("burst", 0)
            for number in range(self.packets, self.packets + arrivals):
                self.trace_packet(number)
            self.publish()
        self.packets += arrivals
        for statistics in self.root.glob("sys/class/net/*/statistics"):
            (statistics / "rx_packets").write_text(f"{self.packets}\n")
            (statistics / "rx_bytes").write_text(f"{self.packets * PACKET_BYTES}\n")
        real_sleep(seconds)


if __name__ == "__main__":
    _, root, plan, *sys.argv = sys.argv
    plan = json.loads(plan)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(signal.Signals[name], signal.SIG_IGN if plan.get("ignore") == name else signal.SIG_DFL)
    # An old pathlib keeps these two in a class as it is imported, where a plain function would be bound.
    os.mkdir = functools.partial(lambda *arguments, **options: kernel.mkdir(*arguments, **options))
    os.rmdir = functools.partial(lambda *arguments, **options: kernel.rmdir(*arguments, **options))
    from pathlib import Path

    kernel = Kernel(root, plan)
    time.sleep, gzip.open = kernel.sleep, kernel.gzip_open
    runpy.run_path(sys.argv[0], run_name="__main__")
