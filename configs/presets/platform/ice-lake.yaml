cpu: {clock: 2.8GHz, cycles: {read_per_byte: 0.42, cold_page: 1300}}
driver: {channels: 63}
device: {latency: 200ns}
nic: {link_rate: 100Gbps, rx_buffer: 512KiB}
pcie:
  generation: 3
  lanes: 16
  max_payload: 256
  max_read_request: 512
  latency: 70ns
  credits: {posted_header: 127, posted_data: 1024, non_posted_header: 164, return_delay: 20ns}
root_complex: {clock: 1GHz, write_buffer: 256, read_buffer: 256}
iommu:
  iotlb: {entries: 64, replacement: random}
  ptcache_l1: {entries: 4}
  ptcache_l2: {entries: 16}
  ptcache_l3: {entries: 40}
  walkers: 6
  walk_step_latency: 170ns
  invalidation: {submit_latency: 200ns, service_time: 400ns, status_latency: 200ns, repeats_walks: true, lookup_stall: 0ns}
memory: {bandwidth: 204.8GB/s, read_latency: 100ns, write_latency: 30ns, load_sensitivity: 0.1}
