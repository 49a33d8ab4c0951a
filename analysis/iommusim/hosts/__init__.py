"""From the bundle of a real host to a run file, a bottleneck and remedies."""
