# Fast & Safe, figure 11a: redis on eight cores, against workload.message_size.
include: testbed.yaml
application: redis
workload: {cores: 8, message_size: 8KiB}
nic: {mtu: 9000}
run: {ageing: 2500ms}
