# iperf3, whose streams are the default workload.
workload: {io_size: 128KiB}
