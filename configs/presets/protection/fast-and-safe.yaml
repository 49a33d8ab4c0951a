# Fast & Safe (Rubin, Agarwal, Cai and Agarwal, SOSP 2024): both of its halves.
include: contiguous-only.yaml
invalidation: {hint: unless-reclaimed}
