# Fast & Safe, figure 11c: spdk on eight cores, against workload.message_size.
include: testbed.yaml
application: spdk
workload: {cores: 8, message_size: 128KiB}
nic: {mtu: 9000}
run: {ageing: 2500ms}
