# Linux 6.7 to 6.18: the allocator's depot has no bound, and a timer trims it.
include: 6.4.yaml
iova:
  linux: {depot_size: 65536, depot_trim_interval: 100ms}
  below_4gib_after_failure: false   # since 6.6
