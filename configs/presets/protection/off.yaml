# No translation: the device uses physical addresses, and can reach all of memory.
iommu: {enabled: false}
