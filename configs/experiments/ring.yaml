# Fast & Safe, figures 3 and 8: five iperf flows, against nic.ring_size.
include: flows.yaml
run: {ageing: 1300ms, duration: 1s}   # fitted to the reuse distances of ring 2048, which is only partly shuffled
