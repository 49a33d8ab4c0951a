# Linux 6.1 in lazy mode, its default on x86.
iova: {allocator: linux}
invalidation: {policy: flush-queue}
