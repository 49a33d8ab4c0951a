title: Credits against memory latency and background memory traffic
base:
  include: ../quickstart.yaml
  protection: fast-and-safe
  pcie.credits.posted_header: 1024
  run: {ageing: 0, warmup: 5ms, duration: 10ms}
axes:
  pcie.credits.posted_data: [184, 368, 736, 1472]   # in units of 16 bytes
  root_complex.write_buffer: [46, 92, 184, 368]     # the same, in cache lines
  memory.read_latency: [50ns, 100ns, 200ns, 400ns]
  memory.write_latency: [50ns, 100ns, 200ns, 400ns]
  memory.background: [0GB/s, 20GB/s, 30GB/s]
together:
  - [pcie.credits.posted_data, root_complex.write_buffer]
  - [memory.read_latency, memory.write_latency]
