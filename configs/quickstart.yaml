# Five cores receive five flows at 100 Gb/s. `iommusim params` lists every key.
platform: cascade-lake
protection: linux-strict
workload: {kind: stream, cores: 5, flows: 5}
nic: {link_rate: 100Gbps, mtu: 4000, ring_size: 256}
run: {duration: 100ms, warmup: 10ms, seed: 1}
