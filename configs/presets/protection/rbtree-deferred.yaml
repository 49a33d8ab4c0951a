# Linux 3.x in its default mode: EiovaR's deferred baseline.
iova: {allocator: rbtree}
invalidation: {policy: global-threshold}
