# No limit but the link itself, whose overheads are those of the pcie-bench model (Neugebauer et al.,
# SIGCOMM 2018): periodic DLLPs in both directions, and completions split at the maximum payload.
device: {clock: 10GHz, latency: 0ns, queue_depth: 256}
nic: {rx_buffer: 1MiB, tx_buffer: 1MiB, rx_pipeline: 64}
cpu: {clock: 100GHz}
pcie:
  latency: 0ns
  tags: 1048576
  completion: {split: max-payload}
  dllp: {directions: both, width: all-lanes}
  credits:
    posted_header: 1048576
    posted_data: 16777216
    non_posted_header: 1048576
    completion_header: 16777216
    completion_data: 268435456
    return_delay: 0ns
root_complex: {clock: 10GHz, write_buffer: 16777216, read_buffer: 16777216}
iommu:
  iotlb: {entries: 65536, latency: 0ns}
  ptcache_l1: {entries: 512}
  ptcache_l2: {entries: 512}
  ptcache_l3: {entries: 4096}
  ptcache_latency: 0ns
  lookups_per_cycle: 64
  walkers: 64
  invalidation: {submit_latency: 0ns, service_time: 0ns, status_latency: 0ns}
memory: {read_latency: 0ns, write_latency: 0ns, bandwidth: 1000000Gbps}
