# Linux 3.x in deferred mode, with EiovaR (Malka, Amit and Tsafrir, FAST 2015).
iova: {allocator: eiovar}
invalidation: {policy: global-threshold}
