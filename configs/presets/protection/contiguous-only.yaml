# Fast & Safe's "Linux + B": contiguous IOVAs, and one unmap for each descriptor.
iova:
  allocator: contiguous
  contiguous: {base: linux, chunk_pages: 64}
  linux: {size_classes: 7}  # so that chunks recycle through the per-core caches
invalidation: {policy: strict, ranged_unmap: true}
driver: {buffers: fresh}
