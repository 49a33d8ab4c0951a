# Reads from a remote SPDK target over TCP, as in Fast & Safe (Rubin et al., SOSP 2024), section 4.2.
workload:
  kind: request-response
  role: client
  direction: rx
  depth: 8                              # the paper's
  header_size: 72                       # a command
  extra_load: 1MiB                      # fitted to linux-strict in figure 11c; the paper does not count its clients
  server: {cycles_per_request: 5000}    # estimate
  client: {cycles_per_request: 37100}   # fitted to off and fast-and-safe at 32 KiB in figure 11c
