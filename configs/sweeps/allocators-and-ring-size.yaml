title: Allocators against ring size
base:
  include: ../quickstart.yaml
  driver.page_cache.size: 0   # so that every page goes through the allocator
  run: {ageing: 50ms, warmup: 10ms, duration: 20ms}
axes:
  protection: [off, linux-strict, rbtree-strict, eiovar-strict, fast-and-safe]
  nic.ring_size: {from: 256, to: 2048, times: 2}
seeds: 3
plots:
  - {y: iova_alloc_cycles_mean, x: nic.ring_size, series: protection, kind: bars}
