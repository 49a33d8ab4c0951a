# Random writes over 256 MiB need 128 PTcache-L3 entries, and nearly all of them miss the IOTLB.
title: PTcache size against walkers
base:
  include: ../dma.yaml
  workload: {window: 256MiB, transfer_size: 1KiB}
axes:
  iommu.ptcache_l3.entries: {from: 8, to: 256, times: 2}
  iommu.walkers: [1, 2, 3, 4, 6, 8]
