# For a replay: the addresses and invalidations are the trace's own, so there is nothing to set.
