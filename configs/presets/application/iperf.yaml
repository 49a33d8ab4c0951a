workload: {io_size: 128KiB}
