# SET requests to one Redis server on each core, as in Fast & Safe (Rubin et al., SOSP 2024), section 4.2.
workload:
  kind: request-response
  role: server
  direction: rx
  depth: 32                            # the paper's pipelining
  header_size: 5                       # "+OK"
  extra_load: 3MiB                     # fitted to linux-strict in figure 11a; the paper tuned its clients for each size
  io_size: 64KiB                       # fitted to the Tx segments per page of figure 12
  server: {cycles_per_request: 4670}   # fitted to off and fast-and-safe at 4 and 8 KiB in figure 11a
  client: {cycles_per_request: 1000}   # estimate
