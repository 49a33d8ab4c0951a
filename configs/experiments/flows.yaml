# Fast & Safe, figures 2 and 7: iperf on five cores, against workload.flows.
include: testbed.yaml
workload: {kind: stream, cores: 5, flows: 5}
run: {ageing: 2s, duration: 2s}   # at 10 flows the host flips between two states, for tenths of a second each
