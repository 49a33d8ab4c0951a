# A bare DMA engine that writes at random into a window larger than the IOTLB covers.
platform: cascade-lake
protection: linux-strict
workload: {kind: dma, direction: write, transfer_size: 256, window: 8MiB, pattern: random}
run: {duration: 5ms, warmup: 1ms}
