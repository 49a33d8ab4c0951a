"""Kernels, drivers, pause and NUMA."""

import pytest
from program import PLATFORM, QUICK_START, SHORT, SLOW_WALKS, STREAM, as_json, refusal, replay, sets, stream

KERNELS = ["6.0", "6.4", "6.7", "6.19"]


def host(*keys, record=None):
    """With the buffers that the presets choose, and many flows through slow walks, so that there is loss."""
    flags = sets(f"platform={PLATFORM}", *SHORT, "run.ageing=0", "workload.flows=20", *SLOW_WALKS, *keys)
    return as_json("run", QUICK_START, *flags, *(["--record", record] if record else []))["metrics"]


def test_the_page_pool_keeps_its_pages_mapped_through_loss():
    cache, pool = (
        host(f"host.kernel={kernel}", "run.warmup=30ms", "run.duration=20ms", "workload.flows=40")
        for kernel in ("6.0", "6.4")
    )
    assert pool["drop_percent"] > 0
    assert pool["rx_recycle_percent"] > 99 > 95 > cache["rx_recycle_percent"]
    assert pool["throughput_gbps"] > cache["throughput_gbps"]


@pytest.mark.parametrize(
    ("keys", "keeps"),
    [
        (["host.kernel=6.7"], False),
        (["host.kernel=6.19"], True),
        (["host.kernel=6.0", "host.page_tables=first-level"], True),
    ],
)
def test_the_hint_keeps_the_ptcaches_from_6_19_or_with_first_level_tables(keys, keeps):
    metrics = host(*keys)
    assert metrics["invalidations_per_page"] > 0.01
    assert (metrics["ptcache_l1_misses_per_page"] == 0) == keeps


@pytest.mark.parametrize("kernel", KERNELS)
def test_fast_and_safe_overrides_the_kernels_buffers(kernel):
    assert host(f"host.kernel={kernel}", "protection=fast-and-safe")["rx_recycle_percent"] == 0


@pytest.mark.parametrize("protection", ["off", "linux-strict", "linux-deferred", "fast-and-safe"])
@pytest.mark.parametrize(
    "keys",
    [
        ["host.kernel=6.19"],
        ["host.driver=ice", "nic.mtu=1500"],
        ["host.driver=i40e", "nic.mtu=16000"],
        ["nic.pause=true"],
    ],
    ids=" ".join,
)
def test_each_host_runs_cleanly_and_replays_alike(tmp_path, keys, protection):
    live = host(*keys, f"protection={protection}", "run.ageing=2ms", record=tmp_path / "t")
    assert live["throughput_gbps"] > 0
    assert live["faults"] == live["stale_accesses"] == 0
    assert replay(tmp_path / "t")["tlps"] == live["tlps"]


@pytest.mark.parametrize(("mtu", "buffers"), [(1500, 1), (9000, 3)])
def test_intels_drivers_reuse_their_pages_and_miss_once_for_each_buffer(mtu, buffers):
    metrics = host(
        "host.driver=ice",
        f"nic.mtu={mtu}",
        "workload.flows=5",
        "workload.offered_load=10Gbps",
        "report.page_bytes=" + str(mtu - 52),
        "run.duration=20ms",
    )
    assert metrics["rx_recycle_percent"] == 100
    assert metrics["iotlb_data_write_misses_per_page"] == pytest.approx(buffers, rel=0.03)


def test_half_pages_need_single_buffer_descriptors():
    assert "set nic.descriptor_pages to 1" in refusal("run", STREAM, *sets("driver.buffers=half-pages"))


def test_pause_moves_the_queue_to_the_switch_whose_marks_slow_the_senders():
    dropping, pausing = (
        host(f"nic.pause={flag}", "run.warmup=10ms", "run.duration=10ms") for flag in ("false", "true")
    )
    assert dropping["nic_drop_percent"] > 0 == dropping["tcp_switch_mark_percent"]
    assert pausing["drop_percent"] == pausing["nic_drop_percent"] == 0 < pausing["tcp_switch_mark_percent"]
    assert pausing["throughput_gbps"] > dropping["throughput_gbps"]
    assert pausing["bottleneck"] == "translation"


def test_a_remote_node_holds_credits_longer():
    local, remote = (stream("protection=off", f"memory.node={node}") for node in ("local", "remote"))
    assert remote["write_hold_memory_ns"] - local["write_hold_memory_ns"] == pytest.approx(60, abs=1)
