# Linux 3.x with intel_iommu=strict: EiovaR's baseline.
iova: {allocator: rbtree}
invalidation: {policy: strict}
