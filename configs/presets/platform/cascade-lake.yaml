# Xeon Gold 6234 with two channels of DDR4-2933 and DDIO off, and a 100 Gb/s ConnectX-5 on PCIe 3.0 x16.
#
# [FS] Rubin, Agarwal, Cai and Agarwal, "Fast & Safe IO Memory Protection", SOSP 2024
# [HN] Vuppalapati et al., "Understanding the Host Network", SIGCOMM 2024
# [PB] Neugebauer et al., "Understanding PCIe performance for end host networking", SIGCOMM 2018
# [RI] Malka, Amit, Ben-Yehuda and Tsafrir, "rIOMMU", ASPLOS 2015
#
# Values marked "estimate" are not published. None has been fitted to this simulator's results.
cpu:
  clock: 3.3GHz                 # [FS]
device:
  latency: 200ns                # estimate
nic:
  link_rate: 100Gbps            # [FS]
  rx_buffer: 1MiB               # estimate
pcie:
  generation: 3                 # [FS]
  lanes: 16                     # [FS]
  max_payload: 256              # estimate
  max_read_request: 512         # estimate
  latency: 70ns                 # estimate; with the write latency, a credit's round trip is about 300 ns [HN]
  credits: {posted_header: 92, posted_data: 368, non_posted_header: 164, return_delay: 20ns}  # the buffers' sizes
root_complex:
  clock: 1GHz                   # estimate
  write_buffer: 92              # [HN]
  read_buffer: 164              # a lower bound [HN]
iommu:
  iotlb: {entries: 64}          # inferred on Broadwell [PB]
  ptcache_l1: {entries: 4}      # estimate
  ptcache_l2: {entries: 16}     # estimate
  ptcache_l3: {entries: 32}     # estimate; [FS] guesses 64 or 128, but its reuse distances suggest 32 for one ring
  walkers: 6                    # inferred on Broadwell: 20 million misses a second, at 300 ns each [PB]
  walk_step_latency: 97ns       # with the read latency, the 197 ns per read that [FS] fitted to its throughputs
  invalidation:                 # about 700 ns in all on a Xeon E3-1220 [RI]; the split is an estimate
    submit_latency: 400ns
    service_time: 100ns
    status_latency: 200ns
memory:
  bandwidth: 46.9GB/s           # [HN]
  read_latency: 100ns           # estimate; a core sees 70 ns [HN]
  write_latency: 100ns          # estimate
  load_sensitivity: 0.1         # estimate
