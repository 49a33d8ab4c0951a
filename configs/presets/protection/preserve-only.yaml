# Fast & Safe's "Linux + A": strict mode that keeps the PTcaches unless a table was reclaimed.
include: linux-strict.yaml
invalidation: {hint: unless-reclaimed}
