# Intel's E810 with ice: one buffer to a descriptor, in half of a page. The ring sizes are the driver's defaults.
nic: {descriptor_pages: 1, completion_size: 32, ring_size: 2048, tx_ring_size: 256}
driver: {buffers: half-pages}
