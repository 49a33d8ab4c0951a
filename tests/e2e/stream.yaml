# The tests' own host, so that a new fit of a platform does not move their results. Its cores are fast, and it
# maps every Rx page afresh, so that a few milliseconds exercise the IOMMU.
platform: custom
protection: linux-strict
workload: {kind: stream, cores: 5}
driver: {buffers: fresh}
cpu: {clock: 3.3GHz, cycles: {read_per_byte: 0.1, write_per_byte: 0.1}}
nic: {link_rate: 100Gbps, mtu: 4000, ring_size: 256, rx_buffer: 1MiB}
pcie: {latency: 70ns}
iommu: {walkers: 6, walk_step_latency: 97ns}
memory: {bandwidth: 46.9GB/s, read_latency: 100ns, write_latency: 100ns}
