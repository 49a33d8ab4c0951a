# Linux 6.1 with iommu.strict=1.
iova: {allocator: linux}
invalidation: {policy: strict}
