# Fast & Safe, figure 9: netperf's requests and replies beside five iperf flows, against workload.rpc_size.
include: flows.yaml
workload:
  rpc_size: 128
  rpc_cycles_per_byte: 0.3   # fitted to the medians of off and fast-and-safe at 32 KiB
run: {ageing: 1s, duration: 2s}   # enough requests for a P99.9 between the timeouts
