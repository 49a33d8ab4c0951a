# Linux 6.19: second-level invalidations carry the hint, so they leave the PTcaches alone.
include: 6.7.yaml
invalidation: {hint: unless-reclaimed}
