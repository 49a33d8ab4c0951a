# Xeon Platinum 8362 with eight channels of DDR4-3200 and DDIO on, and the NIC of cascade-lake.
#
# [FS] Rubin, Agarwal, Cai and Agarwal, "Fast & Safe IO Memory Protection", SOSP 2024
#
# The only measurements are the throughputs of figure 10 in [FS], so no cache size or miss count is validated.
include: cascade-lake.yaml      # for whatever is not known
cpu:
  clock: 2.8GHz                 # the processor's base clock
  lock_handoff: 0ns             # fitted to linux-strict in figure 10: the rate does not fall with more cores
  cycles:
    read_per_byte: 0.48         # fitted to figure 10
    write_per_byte: 0.16        # fitted to figure 10
    cold_page: 0                # fitted to figure 10; with DDIO, received data is in the cache
driver:
  page_cache: {size: 0}         # fitted to linux-strict in figure 10, whose Rx rate is that of one invalidation per page
pcie:
  credits: {posted_data: 1024}  # fitted to fast-and-safe in figure 10
root_complex:
  write_buffer: 256             # fitted to the same
  read_buffer: 256              # fitted to the same
iommu:
  walk_step_latency: 100ns      # fitted to the same
  invalidation:
    service_time: 836ns         # fitted to figure 10
    lookup_stall: 0ns           # fitted to fast-and-safe in figure 10
memory:
  bandwidth: 204.8GB/s          # the eight channels of [FS]
  write_latency: 30ns           # estimate: DDIO writes to the last-level cache
validated:
  cores: {lowest: 1, highest: 16}
  flows: {lowest: 1, highest: 16}
  ring_size: {lowest: 256, highest: 256}
  mtu: {lowest: 4000, highest: 4000}
