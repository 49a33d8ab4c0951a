# Fast & Safe, figures 3 and 8: five iperf flows, against nic.ring_size.
include: flows.yaml
run: {ageing: 3s, duration: 1s}   # a large ring takes longer to shuffle
