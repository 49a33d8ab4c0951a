workload:
  kind: request-response
  role: server
  direction: tx
  depth: 2
  header_size: 64
  sendfile: true
  server: {cycles_per_request: 20000}
  client: {cycles_per_request: 5000}
