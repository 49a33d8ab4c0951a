format_version: 1
platform: cascade-lake
protection: linux-strict
workload: {kind: stream, cores: 2, flows: 3}
nic: {link_rate: 100Gbps, mtu: 9000, ring_size: 16, descriptor_pages: 1}
pcie: {generation: 3, lanes: 16, max_payload: 256, max_read_request: 512}
iommu:
  iotlb: {entries: 64}
  ptcache_l3: {entries: 32}
  walkers: 1
driver: {channels: 2}
memory: {read_latency: 100ns}
run: {duration: 100us, warmup: 10us, seed: 1}
