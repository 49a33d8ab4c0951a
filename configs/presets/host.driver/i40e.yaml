# Intel's 700 series with i40e: as ice, with its own default ring sizes and refill batch.
include: ice.yaml
nic: {ring_size: 512, tx_ring_size: 512}
driver: {refill_batch: 32}
