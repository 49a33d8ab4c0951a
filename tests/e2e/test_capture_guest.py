"""The capture script on a real kernel. Slow, so only `./dev test-guest` runs it."""

import gzip
import json
import os
import re
from pathlib import Path

import pytest
from guest import run_guest
from program import as_json, replay

KERNEL = os.environ.get("IOMMUSIM_GUEST_KERNEL")
pytestmark = pytest.mark.skipif(not KERNEL, reason="slow; run ./dev test-guest")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return run_guest(Path(KERNEL), tmp_path_factory.mktemp("guest"))


def messages(out, step, status=0):
    log = (out / f"{step}.log").read_text()
    assert int((out / f"{step}.status").read_text()) == status, log
    return log


def load(bundle, name):
    return json.loads((bundle / f"{name}.json").read_text())


def test_the_trace_replays_without_a_fault(out):
    messages(out, "bundle")
    trace = out / "bundle/trace.txt.gz"
    info = as_json("trace", "info", trace)
    assert info["maps"] > 500
    assert info["lost_events"] == load(out / "bundle", "manifest")["lost_events"] == 0
    metrics = replay(trace)
    assert metrics["faults"] == 0
    assert metrics["invalidations_per_page"] > 0


def test_the_bundle_describes_the_guest(out):
    manifest, host = load(out / "bundle", "manifest"), load(out / "bundle", "host")
    assert manifest["pci_address"] == "0000:00:04.0"
    assert {"iommu:map", "iommu:unmap", "intel_iommu:qi_submit"} <= set(manifest["events"])
    assert set(manifest["missing"]) <= {"dma:*", "ethtool-l.txt", "pcm-iio.csv"}
    assert (host["iommu_mode"], host["mtu"], host["link_speed_mbps"]) == ("strict", 1500, 1000)
    assert "driver: e1000e" in (out / "bundle/ethtool-i.txt").read_text()
    assert "MaxReadReq" in (out / "bundle/lspci-vvv.txt").read_text()


@pytest.mark.parametrize(("step", "truncated"), [("bundle", False), ("capped", True)])
def test_the_counters_span_the_trace(out, step, truncated):
    messages(out, step)
    manifest = load(out / step, "manifest")
    assert manifest["truncated"] is truncated
    text = gzip.decompress((out / step / "trace.txt.gz").read_bytes()).decode()
    assert sum(not line.startswith("#") for line in text.splitlines()) == manifest["recorded_events"]
    before, after = load(out / step, "counters-before"), load(out / step, "counters-after")
    packets = sum(after[name] - before[name] for name in ("rx_packets", "tx_packets"))
    # This driver maps a buffer for each packet. The NIC counts a packet up to a ring ahead of its unmap.
    assert len(re.findall(" unmap: ", text)) == pytest.approx(packets, abs=512)


def test_lost_events_are_reported(out):
    log = messages(out, "stalled")
    lost = as_json("trace", "info", out / "stalled/trace.txt.gz")["lost_events"]
    assert load(out / "stalled", "manifest")["lost_events"] == lost > 0
    assert f"the kernel lost {lost} events" in log


def test_a_user_is_told_to_be_root_and_can_still_count(out):
    assert "Run this as root" in messages(out, "refused", status=1)
    assert not (out / "refused").exists()
    assert "only to root" in messages(out, "counters")
    assert load(out / "counters", "manifest")["mode"] == "counters"


def test_tracing_is_left_as_it_was(out):
    assert "interrupted by SIGTERM" in messages(out, "TERM", status=1)
    assert not (out / "TERM").exists()
    assert (out / "unfinished.txt").read_text() == ""
    assert "tracing_on:1" in (out / "state-before.txt").read_text()
    assert (out / "state-after.txt").read_text() == (out / "state-before.txt").read_text()
    # An unused main buffer reads "7 (expanded: 1408)", and the kernel may expand it.
    sizes = re.findall(r"(\d+)\)?$", (out / "main-buffer.txt").read_text(), re.MULTILINE)
    assert int(sizes[1]) == pytest.approx(int(sizes[0]), rel=0.01)


def test_the_kernel_stops_tracing_when_the_script_is_killed(out):
    tracing_on, buffer_kib = map(int, (out / "killed.txt").read_text().split())
    assert tracing_on == 0
    assert buffer_kib < 100
    assert not (out / "KILL").exists()
