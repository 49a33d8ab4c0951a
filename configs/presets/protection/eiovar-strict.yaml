# Linux 3.x in strict mode, with EiovaR (Malka, Amit and Tsafrir, FAST 2015).
iova: {allocator: eiovar}
invalidation: {policy: strict}
