format_version: 1
title: A stored sweep
base: run-v1.yaml
axes:
  protection: [off, linux-strict]
  iommu.walkers: {from: 1, to: 2}
exclude: [{protection: off, iommu.walkers: 2}, {protection: linux-strict, iommu.walkers: 1}]
seeds: 2
limits: {time: 10min}
plots: [{y: drop_percent, x: protection}]
