# Fast & Safe, figures 3 and 8: five iperf flows, against nic.ring_size.
include: flows.yaml
