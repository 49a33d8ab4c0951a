"""The closed loop: transport, page cache, ageing, applications, and what a report says about a run."""

import pytest
from program import ROOT, SHORT, SLOW_WALKS, STREAM, as_json, call, refusal, sets, stream

EXPERIMENTS = ROOT / "configs/experiments"
PAGE_CACHE = "driver.buffers=page-cache"
REQUESTS = ("protection=off", "workload.kind=request-response", "workload.cores=1")


def notes(file, *keys):
    return " ".join(as_json("run", file, *sets(*SHORT, "run.ageing=0", *keys))["meta"]["notes"])


def test_more_flows_bring_more_drops_acks_and_unmaps():
    few, many = (
        stream(PAGE_CACHE, *SLOW_WALKS, "run.warmup=10ms", "run.duration=30ms", f"workload.flows={flows}")
        for flows in (5, 40)
    )
    assert 0 < 3 * few["drop_percent"] < many["drop_percent"] < 20
    assert few["drop_percent"] == pytest.approx(few["nic_drop_percent"], rel=0.1)
    assert many["acks_per_page"] > 1.5 * few["acks_per_page"]
    assert many["rx_recycle_percent"] < few["rx_recycle_percent"]
    assert many["throughput_gbps"] < few["throughput_gbps"]


def test_the_page_cache_saves_invalidations_and_leaves_pages_exposed():
    cached, fresh = (
        stream(PAGE_CACHE, "workload.offered_load=40Gbps", f"driver.page_cache.size={size}")
        for size in (255, 0)
    )
    assert cached["invalidations_per_page"] == pytest.approx(cached["acks_per_page"], rel=0.1)
    assert fresh["invalidations_per_page"] > 0.9
    assert cached["exposed_bytes_mean"] > 2 * fresh["exposed_bytes_mean"]


def test_dctcp_heeds_a_switchs_marks_and_reno_fills_its_buffer():
    congested = (
        "protection=off",
        "nic.link_rate=25Gbps",
        "network.peer_link_rate=100Gbps",
        "network.switch_buffer=1MiB",
        "run.warmup=5ms",
        "run.duration=60ms",
    )
    dctcp, reno = (stream(*congested, f"tcp.congestion_control={name}") for name in ("dctcp", "reno"))
    assert dctcp["tcp_switch_drop_percent"] == 0 < dctcp["tcp_switch_mark_percent"]
    assert reno["tcp_switch_drop_percent"] > 0
    assert dctcp["throughput_gbps"] > 23


def test_a_window_over_a_long_path_limits_a_flow():
    metrics = stream(
        "protection=off",
        "workload.cores=1",
        "network.delay=1ms",
        "tcp.receive_buffer=512KiB",
        "run.warmup=30ms",
        "run.duration=100ms",
    )
    # What the reader has not read when the ACK goes is taken off the window.
    assert 0.75 < metrics["throughput_gbps"] / (256 * 1024 * 8 / 2e-3 / 1e9) < 1


def test_a_slow_reader_is_cpu_bound_at_the_rate_that_its_cycles_allow():
    metrics = stream(
        "protection=off",
        "workload.cores=1",
        "cpu.cycles.read_per_byte=10",
        "run.warmup=10ms",
        "run.duration=50ms",
    )
    assert metrics["throughput_gbps"] == pytest.approx(3.3 / 10 * 8, rel=0.05)
    assert metrics["bottleneck"] == "cpu"
    assert metrics["drop_percent"] == 0


def test_gro_merges_segments_and_so_saves_cpu_time():
    merged, single = (
        stream("protection=off", "workload.offered_load=20Gbps", f"tcp.gro_size={size}")
        for size in ("64KiB", 0)
    )
    assert merged["tcp_gro_segments_mean"] > 4
    assert single["tcp_gro_segments_mean"] == 1
    assert single["cpu_percent"] > 1.5 * merged["cpu_percent"]


def test_cores_that_contend_for_the_invalidation_lock_get_one_handoff_each():
    metrics = stream(
        "workload.cores=8",
        "workload.direction=tx",
        "workload.sendfile=true",
        "cpu.lock_handoff=2us",
        "run.warmup=10ms",
        "run.duration=20ms",
    )
    per_second = metrics["invalidations_per_page"] * metrics["throughput_gbps"] * 1e9 / 8 / 4096
    # The lock is taken to submit, and again to see the status.
    assert per_second == pytest.approx(1 / (2 * 2e-6), rel=0.05)
    assert metrics["cpu_invalidation_wait_percent"] > 90


@pytest.mark.parametrize("depth", [1, 8])
@pytest.mark.parametrize("role", ["server", "client"])
def test_requests_obey_littles_law(role, depth):
    metrics = stream(
        *REQUESTS,
        f"workload.role={role}",
        f"workload.depth={depth}",
        "workload.message_size=16KiB",
        "network.delay=100us",
        "run.warmup=5ms",
        "run.duration=50ms",
    )
    assert metrics["requests_per_second"] * metrics["latency_p50_us"] / 1e6 == pytest.approx(depth, rel=0.05)
    assert metrics["rx_throughput_gbps"] == pytest.approx(
        metrics["requests_per_second"] * 16384 * 8 / 1e9, rel=0.02
    )


def test_an_rpcs_latency_has_the_delay_twice():
    near, far = (
        stream(
            "workload.kind=rpc",
            "workload.rpc_size=128",
            f"network.delay={delay}",
            "driver.moderation.rx_delay=2us",
            "protection=off",
        )
        for delay in ("5us", "55us")
    )
    assert far["latency_p50_us"] - near["latency_p50_us"] == pytest.approx(100, abs=3)
    assert "give the RPC a size" in refusal("run", STREAM, *sets("workload.kind=rpc"))


def test_a_mix_runs_both_kinds_and_times_the_requests():
    metrics = stream(
        "protection=off", "workload.kind=mix", "workload.cores=1", "workload.offered_load=10Gbps"
    )
    requests = metrics["requests_per_second"] * 65536 * 8 / 1e9
    assert requests > 1
    assert metrics["rx_throughput_gbps"] == pytest.approx(10 + requests, rel=0.1)


def test_ageing_with_loss_scatters_the_addresses():
    fresh, aged = (
        as_json(
            "run", EXPERIMENTS / "flows.yaml", *sets(*SHORT, "run.ageing=500ms", f"workload.loss_rate={rate}")
        )["metrics"]
        for rate in (0, 0.0003)
    )
    assert fresh["l3_reuse_distance_p75"] == 0
    assert aged["l3_reuse_distance_p75"] > 5
    assert aged["faults"] == 0


def test_a_run_says_whether_it_was_steady_and_how_exact_it_is():
    steady = stream("protection=off", "run.duration=20ms")
    assert steady["steady_state"] is True
    assert 0 < steady["throughput_ci95_gbps"] < 1
    # Flows that the ageing's loss has slowed are still speeding up.
    starting = (
        "protection=off",
        "network.delay=200us",
        "run.ageing=20ms",
        "workload.loss_rate=0.01",
        "run.duration=40ms",
    )
    assert stream(*starting)["steady_state"] is False
    assert stream("network.delay=300us", "run.duration=3ms")["steady_state"] is False
    assert "no steady state" in notes(STREAM, *starting)


def test_a_run_that_is_too_short_for_its_timeouts_says_so():
    assert "too short for its own timeouts" in notes(
        STREAM, *SLOW_WALKS, "workload.flows=200", "run.duration=30ms"
    )
    assert "too short" not in notes(STREAM, "protection=off")


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        (["workload.flows=20"], None),
        (["workload.flows=41"], "workload.flows is 41, outside 5 to 40"),
        (["driver.channels=5"], "driver.channels is 5 and not 63"),
        (["host.kernel=6.4"], "host.kernel is 6.4 and not 6.0"),
        (["iommu.walkers=2"], "iommu.walkers is 2 and not 6"),
        (["workload.kind=dma"], "of another kind"),
        (["platform=ideal"], "has not been validated"),
    ],
)
def test_a_report_says_when_a_run_is_outside_the_validated_range(keys, note):
    said = notes(EXPERIMENTS / "flows.yaml", *keys)
    assert note in said if note else " validated" not in said


def test_the_range_also_bounds_connections_that_the_workload_added():
    assert "workload.flows is 136" in notes(EXPERIMENTS / "spdk.yaml", "workload.message_size=1KiB")


@pytest.mark.parametrize("name", ["flows", "ring", "duplex", "redis", "nginx", "spdk", "ablation", "rpc"])
def test_each_experiment_runs_without_a_warning_and_within_its_platforms_range(name):
    done = call("run", EXPERIMENTS / f"{name}.yaml", *sets(*SHORT, "run.ageing=1ms"))
    assert done.stderr == ""
    assert " validated" not in done.stdout


def test_the_short_validation_holds(tmp_path):
    assert "linux-strict" in call("validate", "--quick", "--no-report", "--out", tmp_path).stdout
