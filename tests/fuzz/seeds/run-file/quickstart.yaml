# Five cores receive five flows at 100 Gb/s. `iommusim params` lists every key.
platform: cascade-lake
protection: linux-strict
workload: {kind: stream, cores: 5, flows: 5}
nic: {link_rate: 100Gbps, mtu: 4000, ring_size: 256}
run: {duration: 50ms, warmup: 10ms, seed: 1}

# A host that has been running for a while. With a fresh allocator, strict mode costs almost nothing.
run.ageing: 400ms
workload.loss_rate: 0.0003
driver.initial_ring_size: 1024
