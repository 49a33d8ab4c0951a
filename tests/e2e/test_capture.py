"""The capture script, on a mock host."""

import ast
import json
import os
import shutil
import sys

import pytest
from mock_host import DEVICE, EVENTS, GROUP, SCRIPT, MockHost
from program import DATA, as_json, call, replay

STORED = DATA / "formats/bundle-v1"


@pytest.fixture
def host(tmp_path):
    return MockHost(tmp_path)


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_a_bundle_holds_the_trace_and_the_host(host):
    messages = host.capture()
    assert "warning" not in messages
    assert names(host.work) == {"bundle"}
    manifest = host.load("manifest")
    assert manifest.pop("seconds") >= 0.05
    assert set(manifest.pop("missing")) == {"dma:*", "pcm-iio.csv"}
    assert manifest == {
        "format": "iommusim-bundle",
        "format_version": 1,
        "interface": "eth0",
        "pci_address": "0000:3b:00.1",
        "mode": "trace",
        "events": EVENTS,
        "recorded_events": 2 * host.received(),
        "lost_events": 0,
        "truncated": False,
    }
    assert host.load("host") == {
        "mtu": 4000,
        "link_speed_mbps": 100000,
        "iommu_mode": "strict",
        "iommu_group": "17",
        "iommu_group_type": "DMA",
        "numa_node": 1,
        "local_cpus": "1",
        "node_cpus": {"0": "0", "1": "1"},
        "irq_cpus": {"90": "0"},
        "online_cpus": "0-1",
        "cpu_model": "Mock CPU",
        "kernel": "6.1.0-mock",
        "congestion_control": "cubic",
    }
    for name, start in {
        "ethtool-g": "[-g][eth0]",
        "ethtool-S-after": "[-S][eth0]",
        "lspci-vvv": "[-vvv]",
        "uname": "Linux 6.1.0-mock #1 SMP ",
        "cmdline": "quiet intel_iommu=on",
        "snmp-before": "Tcp:",
        "stat-after": "cpu ",
    }.items():
        assert (host.bundle / f"{name}.txt").read_text().startswith(start)
    assert as_json("trace", "info", host.bundle / "trace.txt.gz")["maps"] == host.received() > 0


def test_only_its_own_instance_is_set_up(host):
    before = host.tracing_state()
    host.capture("--max-size", "1 MiB")
    assert host.tracing_state() == before
    wanted = {
        "buffer_size_kb": "512",
        "trace_clock": "mono",
        "options/raw": "0",
        "options/overwrite": "1",
        "options/disable_on_free": "1",
    }
    assert {name: (host.folder / "removed-instance" / name).read_text().strip() for name in wanted} == wanted


def test_the_cap_ends_the_trace_and_the_counters_together(host):
    assert "raise --max-size" in host.capture("--max-size", "128KiB", "--seconds", "100")
    manifest = host.load("manifest")
    assert (manifest["truncated"], manifest["lost_events"]) == (True, 0)
    assert manifest["seconds"] < 100
    assert host.trace().count(" map: ") == host.received() > 800


def test_lost_events_are_reported(host):
    messages = host.capture("--max-size", "128KiB", burst=3000)
    lost = 2 * host.received() - 2048
    assert f"the kernel lost {lost} events" in messages
    assert host.load("manifest")["lost_events"] == lost
    assert as_json("trace", "info", host.bundle / "trace.txt.gz")["lost_events"] == lost


def test_counters_only_needs_no_tracefs(host):
    shutil.rmtree(host.root / "sys/kernel/tracing")
    assert "mount -t tracefs" in host.capture(status=1)
    host.capture("--counters-only")
    manifest = host.load("manifest")
    assert (manifest["mode"], manifest["events"], manifest["truncated"]) == ("counters", [], False)
    assert "trace.txt.gz" not in names(host.bundle)
    assert host.received() > 0


def test_tracefs_is_found_under_debugfs(host):
    (host.root / "sys/kernel/debug").mkdir()
    (host.root / "sys/kernel/tracing").rename(host.root / "sys/kernel/debug/tracing")
    host.capture()
    assert " map: " in host.trace()


@pytest.mark.parametrize("stage", ["made", "tracing", "saving"])
@pytest.mark.parametrize("signal", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_nothing_behind(host, signal, stage):
    before = host.tracing_state()
    assert f"interrupted by {signal}" in host.capture(signal=(signal, stage), status=1)
    assert host.tracing_state() == before
    assert names(host.work) == set()


def test_a_signal_cannot_cut_the_clean_up_short(host):
    before = host.tracing_state()
    host.capture(signal=("SIGINT", "removing"))
    assert host.tracing_state() == before


def test_nohup_is_respected(host):
    assert "Wrote bundle" in host.capture(signal=("SIGHUP", "tracing"), ignore="SIGHUP")


def test_a_killed_capture_leaves_no_bundle_and_is_pointed_out(host):
    host.capture(signal=("SIGKILL", "saving"), status=-9)
    assert not host.bundle.exists()
    (left,) = host.root.glob("sys/kernel/tracing/instances/iommusim-*")
    assert f"rmdir {left}" in host.capture()


def test_nothing_is_overwritten(host):
    assert "exists already" in host.capture(intruder=str(host.bundle), status=2)
    assert (names(host.work), names(host.bundle)) == ({"bundle"}, set())
    (host.work / "link").symlink_to("nowhere")
    for taken in ("bundle", "link", "."):
        messages = host.capture("--out", taken, status=2)
        assert "exists already" in messages
        assert "Capturing" not in messages


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"refuse": "EACCES"}, "Run this as root"),
        ({"refuse": "EROFS"}, "container"),
        ({"events": ["iommu:map", "intel_iommu:qi_submit"]}, "neither the iommu:map and iommu:unmap"),
    ],
)
def test_a_host_that_cannot_trace_is_explained(host, plan, cause):
    before = host.tracing_state()
    messages = host.capture(status=1, **plan)
    assert cause in messages
    assert "--counters-only" in messages
    assert (host.tracing_state(), names(host.work)) == (before, set())


def test_the_tracepoints_that_exist_are_used(host):
    events = ["iommu:map", "iommu:unmap", "dma:dma_map_phys", "dma:dma_unmap_phys"]
    messages = host.capture("--no-pcm", events=[*events, "dma:dma_sync_single_for_cpu"])
    assert "invalidations are not recorded" in messages
    assert host.load("manifest")["events"] == events
    assert set(host.load("manifest")["missing"]) == {"iommu:io_page_fault", "intel_iommu:qi_submit"}


def test_an_empty_trace_is_explained(host):
    assert "recycling pages" in host.capture(events=["dma:dma_map_page"])


def test_absent_and_failing_tools_cost_only_their_files(host):
    (host.root / "usr/sbin/lspci").unlink()
    host.add_tool("ethtool", 'if [ "$1" = -l ]; then echo not supported >&2; exit 1; fi; echo fine')
    host.add_tool("pcm-iio", 'echo banner >"${2#-csv=}"; echo no access to the MSRs; exit 1')
    messages = host.capture()
    missing = host.load("manifest")["missing"]
    for name, cause in {
        "lspci-vvv.txt": "pciutils",
        "ethtool-l.txt": "not supported",
        "pcm-iio.csv": "MSRs",
    }.items():
        assert cause in missing[name]
        assert f"missing {name}: {missing[name]}" in messages
        assert name not in names(host.bundle)
    assert (host.bundle / "ethtool-g.txt").read_text() == "fine\n"


@pytest.mark.parametrize("interrupted", [False, True])
def test_pcm_samples_and_is_asked_to_stop(host, interrupted):
    stopped = host.folder / "stopped"
    host.add_tool(
        "pcm-iio",
        f"""trap ': >"{stopped}"; exit' TERM
        echo Socket0,1 >"${{2#-csv=}}"
        while :; do /bin/sleep 0.02; done""",
    )
    if interrupted:
        host.capture(signal=("SIGTERM", "tracing"), status=1)
    else:
        host.capture()
        assert (host.bundle / "pcm-iio.csv").read_text() == "Socket0,1\n"
    assert stopped.exists()


@pytest.mark.parametrize(
    ("kind", "kernel", "command_line", "mode"),
    [
        ("DMA-FQ", "6.8.0", "", "lazy"),
        ("identity", "6.8.0", "iommu=pt", "passthrough"),
        (None, "6.8.0", "", "off"),
        ("DMA", "5.4.0", "intel_iommu=on", "unknown"),
        ("DMA", "5.4.0", "intel_iommu=on,strict quiet", "strict"),
    ],
)
def test_the_iommu_mode(host, kind, kernel, command_line, mode):
    if kind:
        host.write(f"{GROUP}/type", kind)
    else:
        (host.root / DEVICE / "iommu_group").unlink()
    host.write("proc/sys/kernel/osrelease", kernel)
    host.write("proc/cmdline", command_line)
    messages = host.capture()
    assert host.load("host")["iommu_mode"] == mode
    assert ("does not translate" in messages) == (mode in ("off", "passthrough"))


def test_a_virtio_nic_of_unknown_speed(host):
    host.add_interface("ens3", device=f"{DEVICE}/virtio0")
    host.write("sys/class/net/ens3/speed", "-1")
    host.capture(interface="ens3")
    assert host.load("manifest")["pci_address"] == "0000:3b:00.1"
    assert (host.load("host")["link_speed_mbps"], host.load("host")["iommu_group"]) == (None, "17")


def test_an_interface_name_stays_text(host):
    name = "a;b>c$(d)'[*]"
    host.add_interface(name)
    host.capture(interface=name)
    assert (host.bundle / "ethtool-i.txt").read_text() == f"[-i][{name}]"
    assert host.load("manifest")["interface"] == name
    assert names(host.work) == {"bundle"}


@pytest.mark.parametrize(
    ("interface", "arguments", "cause"),
    [
        ("eth9", [], "does not exist; choose from: eth0"),
        ("../net/eth0", [], "does not exist"),
        ("bond0", [], "has no device of its own; choose from: eth0"),
        ("eth0", ["--seconds", "0"], "above 0"),
        ("eth0", ["--seconds", "nan"], "above 0"),
        ("eth0", ["--max-size", "lots"], "such as 64MiB"),
        ("eth0", ["--max-size", "128kB"], "at least 128KiB for 2 CPUs"),
        ("eth0", ["--out", "no/such"], "cannot write in no"),
    ],
)
def test_bad_input_is_refused(host, interface, arguments, cause):
    before = host.tracing_state()
    assert cause in host.capture(*arguments, interface=interface, status=2)
    assert (host.tracing_state(), names(host.work)) == (before, set())


def test_the_script_suits_an_old_python_without_packages():
    nodes = list(ast.walk(ast.parse(SCRIPT.read_text(), feature_version=(3, 7))))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names


def test_format_version_1_is_still_written_and_replayed(host):
    host.capture()
    assert names(STORED) <= names(host.bundle)
    for name in ("manifest", "host"):
        assert json.loads((STORED / f"{name}.json").read_text()).keys() <= host.load(name).keys()
    assert replay(STORED / "trace.txt.gz")["faults"] == 0


def test_the_program_prints_the_script():
    assert call("capture", "--print-script").stdout == SCRIPT.read_text()


def test_the_program_captures(host):
    options = ["--root", host.root, "--out", host.bundle, "--seconds", "0.01", "--counters-only"]
    messages = call(
        "capture", "eth0", *options, env={**os.environ, "PATH": str(host.root / "usr/bin")}
    ).stderr
    assert "eth0 had no traffic" in messages
    assert host.load("manifest")["mode"] == "counters"
