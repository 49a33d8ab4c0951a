# Fast & Safe, figure 11b: nginx on eight cores, against workload.message_size.
include: testbed.yaml
application: nginx
workload: {cores: 8, message_size: 512KiB}
nic: {mtu: 9000}
