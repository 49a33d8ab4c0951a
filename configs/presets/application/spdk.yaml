workload:
  kind: request-response
  role: client
  direction: rx
  depth: 8
  header_size: 72
  server: {cycles_per_request: 5000}
  client: {cycles_per_request: 10000}
