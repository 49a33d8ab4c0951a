# Every Rx page is mapped afresh, so that a few milliseconds exercise the IOMMU.
platform: platform.yaml
protection: linux-strict
workload: {kind: stream, cores: 5}
driver: {buffers: fresh}
nic: {link_rate: 100Gbps, mtu: 4000, ring_size: 256}
