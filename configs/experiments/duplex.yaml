# Fast & Safe, figure 10: iperf in both directions, against workload.cores for each.
include: testbed.yaml
platform: ice-lake
workload: {kind: stream, direction: both, cores: 4, loss_rate: 0}   # without the page cache, IOVAs shuffle anyway
run: {ageing: 200ms, warmup: 100ms, duration: 500ms}
