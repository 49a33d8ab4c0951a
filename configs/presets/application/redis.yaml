workload:
  kind: request-response
  role: server
  direction: rx
  depth: 32
  header_size: 5
  io_size: 64KiB
  server: {cycles_per_request: 3500}
  client: {cycles_per_request: 1000}
