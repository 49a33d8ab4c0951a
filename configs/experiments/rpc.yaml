# Fast & Safe, figure 9: netperf's requests and replies beside five iperf flows, against workload.rpc_size.
include: flows.yaml
workload: {rpc_size: 128}
run: {ageing: 1s, duration: 1s}
