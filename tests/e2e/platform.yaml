# The tests' own hardware, so that a new fit of a shipped platform does not move their results.
cpu: {clock: 3.3GHz, cycles: {read_per_byte: 0.1, write_per_byte: 0.1}}
nic: {rx_buffer: 1MiB}
pcie: {latency: 70ns}
iommu: {walkers: 6, walk_step_latency: 97ns}
memory: {bandwidth: 46.9GB/s, read_latency: 100ns, write_latency: 100ns}
