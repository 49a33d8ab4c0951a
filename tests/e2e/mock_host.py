"""A mock sysfs, procfs and tracefs with mock tools, and the capture script copied alone beside them."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from program import ROOT

SCRIPT = ROOT / "analysis/iommusim/capture.py"
PYTHON = os.environ.get("IOMMUSIM_CAPTURE_PYTHON", sys.executable)  # To try an old one.
DEVICE = "sys/devices/pci0000:3a/0000:3a:00.0/0000:3b:00.1"
GROUP = "sys/kernel/iommu_groups/17"
EVENTS = ["iommu:map", "iommu:unmap", "iommu:io_page_fault", "intel_iommu:qi_submit"]
FILES = {
    f"{DEVICE}/numa_node": "1",
    f"{DEVICE}/local_cpulist": "1",
    f"{DEVICE}/msi_irqs/90": "msix",
    f"{GROUP}/type": "DMA",
    "sys/class/net/bond0/mtu": "1500",
    "sys/devices/system/cpu/online": "0-1",
    "sys/devices/system/node/node0/cpulist": "0",
    "sys/devices/system/node/node1/cpulist": "1",
    "sys/kernel/tracing/tracing_on": "1",
    "sys/kernel/tracing/set_event": "sched:sched_switch",
    "sys/kernel/tracing/instances/theirs/tracing_on": "1",
    "proc/cmdline": "quiet intel_iommu=on",
    "proc/cpuinfo": "processor\t: 0\nmodel name\t: Mock CPU",
    "proc/irq/90/smp_affinity_list": "0",
    "proc/net/snmp": "Tcp: InSegs RetransSegs\nTcp: 70 3",
    "proc/stat": "cpu  10 0 20 30 0 0 40 0 0 0",
    "proc/sys/kernel/ostype": "Linux",
    "proc/sys/kernel/osrelease": "6.1.0-mock",
    "proc/sys/kernel/version": "#1 SMP",
    "proc/sys/net/ipv4/tcp_congestion_control": "cubic",
}
ECHO_ARGUMENTS = 'printf "[%s]" "$@"'


class MockHost:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "root"
        self.work = folder / "work"
        self.bundle = self.work / "bundle"
        self.work.mkdir()
        for name, text in FILES.items():
            self.write(name, text)
        (self.root / DEVICE / "iommu_group").symlink_to(self.root / GROUP)
        self.add_interface("eth0")
        self.add_tool("ethtool", ECHO_ARGUMENTS)
        self.add_tool("lspci", ECHO_ARGUMENTS)
        shutil.copy(SCRIPT, folder)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
        return path

    def add_interface(self, name, device=DEVICE):
        net = f"sys/class/net/{name}"
        for counter in ("rx_bytes", "tx_bytes", "rx_packets", "tx_packets", "rx_dropped"):
            self.write(f"{net}/statistics/{counter}", "0")
        self.write(f"{net}/mtu", "4000")
        self.write(f"{net}/speed", "100000")
        (self.root / device).mkdir(exist_ok=True)
        (self.root / net / "device").symlink_to(self.root / device)

    def add_tool(self, name, commands):
        self.write(f"usr/sbin/{name}", f"#!/bin/sh\n{commands}").chmod(0o755)

    def capture(self, *arguments, interface="eth0", status=0, **plan):
        """Returns the messages. `plan` is for mock_kernel.py."""
        kernel = [
            Path(__file__).with_name("mock_kernel.py"),
            self.root,
            json.dumps({"events": EVENTS, **plan}),
        ]
        script = [self.folder / "capture.py", "--root", self.root, "--out", "bundle", "--seconds", "0.05"]
        done = subprocess.run(
            [PYTHON, "-I", "-S", *kernel, *script, *arguments, "--", interface],
            cwd=self.work,
            env={"PATH": str(self.root / "usr/bin")},  # No real tool can be found.
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr

    def load(self, name):
        return json.loads((self.bundle / f"{name}.json").read_text())

    def trace(self):
        return gzip.decompress((self.bundle / "trace.txt.gz").read_bytes()).decode()

    def received(self):
        return self.load("counters-after")["rx_packets"] - self.load("counters-before")["rx_packets"]

    def tracing_state(self):
        paths = (self.root / "sys/kernel/tracing").rglob("*")
        return {path: path.is_file() and path.read_text() for path in paths}
