"""Writes the bundle that `iommusim capture` would have made of a simulated host."""

import json

from program import as_json, sets

HOST = {
    "platform": "cascade-lake",
    "protection": "linux-strict",
    "workload.cores": 5,
    "workload.direction": "rx",
    "workload.loss_rate": 0.0003,
    "driver.initial_ring_size": 1024,
    "run.seed": 2,
}
SPEEDS = {3: "8GT/s", 4: "16GT/s"}
PCM_HEADER = (
    "Socket,Name,Part,IB write (bytes),IB read (bytes),OB read (bytes),OB write (bytes),IOTLB Hit,IOTLB Miss,"
    "VT-d CTXT Miss,VT-d L1 Miss,VT-d L2 Miss,VT-d L3 Miss,VT-d Mem Read\n"
)


def simulate(folder, keys):
    (folder / "planted.yaml").write_text(json.dumps(HOST))
    return as_json("run", folder / "planted.yaml", *sets(*keys))


def lspci(config):
    return f"""\
5e:00.1 Ethernet controller: Its twin
\t\tLnkSta:\tSpeed 2.5GT/s, Width x1

5e:00.0 Ethernet controller: A NIC
\t\tDevCap:\tMaxPayload 512 bytes, PhantFunc 0
\t\t\tMaxPayload {config["pcie.max_payload"]} bytes, MaxReadReq {config["pcie.max_read_request"]} bytes
\t\tLnkCap:\tPort #0, Speed 8GT/s, Width x16, ASPM not supported
\t\tLnkSta:\tSpeed {SPEEDS[config["pcie.generation"]]} (ok), Width x{config["pcie.lanes"]} (downgraded)
\t\tLnkSta2: Current De-emphasis Level: -6dB
"""


def pcm_iio(metrics):
    moved = metrics["throughput_gbps"] * 1e9 / 8
    names = ["iotlb", None, "ptcache_l1", "ptcache_l2", "ptcache_l3"]
    per_page = [
        *(metrics[f"{name}_misses_per_page"] if name else 0 for name in names),
        metrics["memory_reads_per_page"],
    ]
    counts = ",".join(str(round(each * moved / 4096)) for each in per_page)
    rows = (
        "Socket0,IIO Stack 1 - PCIe0,Part0 (1st x16/x8/x4),9000,0,0,0,70,70,0,0,0,0,70\n"
        f"Socket0,IIO Stack 2 - PCIe1,Part0 (1st x16/x8/x4),0,0,0,0,30000000,{counts}\n"
        f"Socket0,IIO Stack 2 - PCIe1,Part2 (2nd x8/3rd x4),{round(moved)},0,0,0\n"
    )
    return 2 * (PCM_HEADER + rows)


def counters(config, metrics):
    """Of one second."""
    result = {"rx_dropped": 0}
    for way in ("rx", "tx"):
        payload = metrics[f"{way}_throughput_gbps"] * 1e9 / 8
        packets = round(payload / (config["nic.mtu"] - 52))
        result |= {f"{way}_bytes": round(payload) + 66 * packets, f"{way}_packets": packets}
    return result | {"rx_dropped": round(result["rx_packets"] * metrics["nic_drop_percent"] / 100)}


def stat(loads):
    return "".join(f"cpu{cpu} {busy} 0 0 {idle} 0 0 0 0 0 0\n" for cpu, (busy, idle) in enumerate(loads))


def snmp(connections):
    return f"Tcp: MaxConn CurrEstab OutSegs RetransSegs\nTcp: -1 {connections} 1000 0\n"


def write_bundle(folder, report, interface="eth0"):
    config, metrics = report["config"], report["metrics"]
    busy = round(metrics["cpu_percent"])
    loads = [(busy, 100 - busy)] * config["workload.cores"] + [(1, 99)] * 3
    after = counters(config, metrics)
    files = {
        "manifest.json": {
            "format": "iommusim-bundle",
            "format_version": 1,
            "interface": interface,
            "pci_address": "0000:5e:00.0",
            "mode": "counters",
            "seconds": 1,
        },
        "host.json": {
            "mtu": config["nic.mtu"],
            "link_speed_mbps": 100000,
            "iommu_mode": "strict" if config["iommu.enabled"] else "passthrough",
            "local_cpus": "8-15" if config["memory.node"] == "remote" else "0-3,4-7",
            "cpu_model": "Intel(R) Xeon(R) Gold 6234 CPU @ 3.30GHz",
            "kernel": "6.1.0-9-amd64",
            "congestion_control": "dctcp",
        },
        "counters-before.json": dict.fromkeys(after, 0),
        "counters-after.json": after,
        "stat-before.txt": stat([(0, 0)] * len(loads)),
        "stat-after.txt": stat(loads),
        "snmp-before.txt": snmp(metrics["tcp_flows"]),
        "snmp-after.txt": snmp(metrics["tcp_flows"]),
        "lspci-vvv.txt": lspci(config),
        "ethtool-i.txt": "driver: mlx5_core\n",
        "ethtool-g.txt": f"Pre-set maximums:\nRX:\t8192\nCurrent:\nRX:\t{config['nic.ring_size']}\n",
        "ethtool-l.txt": f"Current hardware settings:\nRX:\tn/a\nCombined:\t{config['driver.channels']}\n",
        "ethtool-k.txt": f"tcp-segmentation-offload: {'on' if config['tcp.tso_size'] else 'off'}\n",
    }
    if config["iommu.enabled"]:
        files["pcm-iio.csv"] = pcm_iio(metrics)
    bundle = folder / "bundle"
    bundle.mkdir()
    for name, content in files.items():
        (bundle / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return bundle
