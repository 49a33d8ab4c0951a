# Fast & Safe, figure 10: iperf in both directions, against workload.cores for each.
include: testbed.yaml
platform: ice-lake
workload: {kind: stream, direction: both, cores: 4}
