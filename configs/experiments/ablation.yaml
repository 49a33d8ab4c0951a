# Fast & Safe, figure 12: Redis under each half of the design, with protection preserve-only and contiguous-only.
include: redis.yaml
