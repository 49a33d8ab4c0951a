# Fast & Safe, figures 2 and 7: iperf on five cores, against workload.flows.
include: testbed.yaml
workload: {kind: stream, cores: 5, flows: 5}
