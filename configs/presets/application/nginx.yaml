# Static pages from one nginx server on each core, as in Fast & Safe (Rubin et al., SOSP 2024), section 4.2.
# All values are estimates.
workload:
  kind: request-response
  role: server
  direction: tx
  depth: 2
  header_size: 64
  sendfile: true
  server: {cycles_per_request: 20000}
  client: {cycles_per_request: 5000}
