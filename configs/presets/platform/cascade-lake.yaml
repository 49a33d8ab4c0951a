cpu: {clock: 3.3GHz, cycles: {read_per_byte: 0.85, cold_page: 1100}, lock_handoff: 450ns}
driver: {channels: 63}
device: {latency: 200ns}
nic: {link_rate: 100Gbps, rx_buffer: 384KiB}
pcie:
  generation: 3
  lanes: 16
  max_payload: 256
  max_read_request: 512
  latency: 70ns
  credits: {posted_header: 127, posted_data: 800, non_posted_header: 164, return_delay: 20ns}
root_complex: {clock: 1GHz, write_buffer: 92, read_buffer: 164}
iommu:
  iotlb: {entries: 64, replacement: random}
  ptcache_l1: {entries: 4}
  ptcache_l2: {entries: 16}
  ptcache_l3: {entries: 40}
  walkers: 6
  walk_step_latency: 170ns
  invalidation: {submit_latency: 100ns, service_time: 250ns, status_latency: 100ns, repeats_walks: true, lookup_stall: 500ns}
memory: {bandwidth: 46.9GB/s, read_latency: 100ns, write_latency: 100ns, load_sensitivity: 0.1}
