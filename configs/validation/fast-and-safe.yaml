# docs/calibration.md describes this file.
format_version: 1
title: Fast & Safe
citation: >-
  Benny Rubin, Saksham Agarwal, Qizhe Cai and Rachit Agarwal, "Fast & Safe IO Memory Protection", ACM SOSP 2024,
  https://github.com/host-architecture/Fast-and-Safe-IO-Memory-Protection

# The authors measured these; the values were read from the paper's vector figures. Figures 7c, 7d, 8c and 8d give
# reductions, so fast-and-safe's misses and ACKs are Linux's divided by those. Reuse distances are percentiles of the 501
# allocations drawn in figures 2e and 3e. Error bars are about 3% for throughput, 5% for Linux's misses, and up to 40%
# for fast-and-safe's L3 misses. preserve-only is the paper's "Linux + A", and contiguous-only its "Linux + B".
measurements: fast-and-safe.csv

experiments:
  - {name: flows, run: ../experiments/flows.yaml, x: workload.flows}
  - {name: ring, run: ../experiments/ring.yaml, x: nic.ring_size}
  - {name: duplex, run: ../experiments/duplex.yaml, x: workload.cores}
  - {name: redis, run: ../experiments/redis.yaml, x: workload.message_size}
  - {name: nginx, run: ../experiments/nginx.yaml, x: workload.message_size}
  - {name: spdk, run: ../experiments/spdk.yaml, x: workload.message_size}
  - {name: ablation, run: ../experiments/ablation.yaml, x: workload.message_size}
  - {name: rpc, run: ../experiments/rpc.yaml, x: workload.rpc_size}

quick:
  - {experiment: flows, x: 5, protection: [linux-strict, fast-and-safe]}
  - {experiment: flows, x: 40, protection: linux-strict}
  - {experiment: duplex, x: 4, protection: linux-strict}

checks:
  # Figures 2, 3, 7 and 8: throughput.
  - where: &bulk {experiment: [flows, ring], metric: throughput_gbps}
    relative: 10%
  - name: Throughput against flows and ring size
    where: *bulk
    mean_error: 5%

  # Misses per page.
  - where: {experiment: [flows, ring], metric: [iotlb_misses_per_page, ptcache_*_misses_per_page]}
    relative: 15%
    absolute: 0.05
  - where:
      experiment: [flows, ring]
      protection: fast-and-safe
      metric: [ptcache_l1_misses_per_page, ptcache_l2_misses_per_page]
    at_most: 0
  - where: {experiment: [flows, ring], protection: fast-and-safe, metric: ptcache_l3_misses_per_page}
    at_most: 0.07

  # Drops and ACKs. With the IOMMU off the measured drops are at or near 0, where a factor says nothing.
  - where: {experiment: [flows, ring], protection: linux-strict, metric: [drop_percent, acks_per_page]}
    factor: 2
  - where: {experiment: [flows, ring], protection: [off, fast-and-safe], metric: drop_percent}
    below: 0.1
  - name: Drops rise with flows
    where: {experiment: flows, protection: linux-strict, metric: drop_percent}
    rises_with: x
  - name: ACKs rise with flows
    where: {experiment: flows, protection: linux-strict, metric: acks_per_page}
    rises_with: x

  # Figures 2e and 3e.
  - where: {metric: [l3_reuse_distance_p50, l3_reuse_distance_p90]}
    factor: 1.5

  # Figures 10 and 11.
  - where: &applications {experiment: [duplex, redis, nginx, spdk], metric: "*throughput_gbps"}
    relative: 20%
  - name: Throughput of duplex and applications
    where: *applications
    mean_error: 10%

  # Figure 12.
  - where: &ablation {experiment: ablation, metric: throughput_gbps}
    relative: 15%
  - name: Order of the ablation
    where: *ablation
    order: [linux-strict, preserve-only, contiguous-only, fast-and-safe]

  # Figure 9. Linux strict's tail is one retransmission timeout of 200 ms: measured, 191 to 207 ms.
  - where: {experiment: rpc, protection: [off, fast-and-safe], metric: [latency_p50_us, latency_p90_us, latency_p99_us]}
    factor: 1.5
  - where: {experiment: rpc, protection: linux-strict, metric: latency_p99_9_us}
    at_least: 150000
    at_most: 300000

headline: [Throughput against flows and ring size, Throughput of duplex and applications]

known_misses:
  - where: {experiment: flows, x: 40, metric: [l3_reuse_distance_p50, l3_reuse_distance_p90]}
    factor: 4.5
    reason: A ring's addresses stay in its own core's caches here, so their spread does not grow with the flows.
  - where: {experiment: nginx, x: 131072, protection: linux-strict}
    relative: 55%
    reason: The rate of invalidations is the limit, and here a request adds none to those of its pages.

labels:
  flows: Flows (figures 2 and 7)
  ring: Ring size (figures 3 and 8)
  duplex: Duplex (figure 10)
  redis: Redis (figure 11a)
  nginx: nginx (figure 11b)
  spdk: SPDK (figure 11c)
  ablation: Ablation (figure 12)
  rpc: RPC latency in µs (figure 9)
  workload.flows: Flows
  nic.ring_size: Ring size
  workload.cores: Cores each way
  workload.message_size: Message bytes
  workload.rpc_size: RPC bytes
  off: IOMMU off
  linux-strict: Linux strict
  fast-and-safe: Fast & Safe
  preserve-only: Preserve only
  contiguous-only: Contiguous only
  throughput_gbps: Gb/s
  rx_throughput_gbps: Rx Gb/s
  tx_throughput_gbps: Tx Gb/s
  drop_percent: Drops %
  acks_per_page: ACKs
  iotlb_misses_per_page: IOTLB
  ptcache_l1_misses_per_page: L1
  ptcache_l2_misses_per_page: L2
  ptcache_l3_misses_per_page: L3
  l3_reuse_distance_p10: Reuse P10
  l3_reuse_distance_p25: Reuse P25
  l3_reuse_distance_p50: Reuse P50
  l3_reuse_distance_p75: Reuse P75
  l3_reuse_distance_p90: Reuse P90
  l3_reuse_distance_p99: Reuse P99
  latency_p50_us: P50
  latency_p90_us: P90
  latency_p99_us: P99
  latency_p99_9_us: P99.9
  latency_p99_99_us: P99.99

figures:
  - name: summary
    caption: Throughput against the number of flows and the ring size.
    where: {metric: throughput_gbps}
    panels:
      - {title: More flows, where: {experiment: flows}, y_label: Throughput (Gb/s)}
      - {title: Larger rings, where: {experiment: ring}, y_label: Throughput (Gb/s)}

  - name: figure-2
    caption: "Figure 2: the cost of Linux's strict protection, against the number of flows."
    where: {experiment: flows, protection: [off, linux-strict]}
    panels: &cost
      - {title: (a) Throughput, where: {metric: throughput_gbps}, y_label: Gb/s}
      - {title: (b) Drops, where: {metric: drop_percent}, y_label: "% of packets"}
      - {title: (c) Linux strict's IOTLB misses, where: {metric: iotlb_misses_per_page}, y_label: Misses per page}
      - {title: (c) Linux strict's ACKs, where: {metric: acks_per_page}, y_label: ACKs per page}
      - {title: (d) Linux strict's PTcache misses, where: {metric: ptcache_*}, y_label: Misses per page}
      - title: (e) Linux strict's L3 reuse distance
        where: {metric: l3_reuse_distance_*}
        y_label: Entries
        along: metric

  - name: figure-3
    caption: "Figure 3: the cost of Linux's strict protection, against the ring size."
    where: {experiment: ring, protection: [off, linux-strict]}
    panels: *cost

  - name: figure-7
    caption: >-
      Figure 7: Fast & Safe against the number of flows. Where the paper draws reductions, these are the values themselves.
    where: {experiment: flows}
    panels: &gain
      - {title: (a) Throughput, where: {metric: throughput_gbps}, y_label: Gb/s}
      - {title: (b) Drops, where: {metric: drop_percent}, y_label: "% of packets"}
      - {title: (c) IOTLB misses, where: {metric: iotlb_misses_per_page}, y_label: Misses per page}
      - {title: (c) ACKs, where: {metric: acks_per_page}, y_label: ACKs per page}
      - {title: (d) PTcache-L3 misses, where: {metric: ptcache_l3_misses_per_page}, y_label: Misses per page}
      - {title: PTcache-L2 misses, where: {metric: ptcache_l2_misses_per_page}, y_label: Misses per page}

  - name: figure-8
    caption: >-
      Figure 8: Fast & Safe against the ring size. Where the paper draws reductions, these are the values themselves.
    where: {experiment: ring}
    panels: *gain

  - name: figure-9
    caption: "Figure 9: the latency of RPCs beside bulk traffic."
    where: {experiment: rpc}
    panels:
      - {title: 128 B, where: {x: 128}, y_label: Latency (µs), along: metric, kind: lines, scale: log}
      - {title: 2 KiB, where: {x: 2KiB}, y_label: Latency (µs), along: metric, kind: lines, scale: log}
      - {title: 32 KiB, where: {x: 32KiB}, y_label: Latency (µs), along: metric, kind: lines, scale: log}

  - name: figure-10
    caption: "Figure 10: receiving and sending at once, on Ice Lake."
    where: {experiment: duplex}
    panels:
      - {title: (a) Rx throughput, where: {metric: rx_throughput_gbps}, y_label: Gb/s}
      - {title: (b) Tx throughput, where: {metric: tx_throughput_gbps}, y_label: Gb/s}

  - name: figure-11
    caption: "Figure 11: the throughput of three applications."
    panels:
      - {title: (a) Redis, where: {experiment: redis}, y_label: Gb/s}
      - {title: (b) nginx, where: {experiment: nginx}, y_label: Gb/s}
      - {title: (c) SPDK, where: {experiment: spdk}, y_label: Gb/s}

  - name: figure-12
    caption: "Figure 12: each of Fast & Safe's two ideas alone, with Redis and 8 KiB values."
    where: {experiment: ablation}
    panels:
      - {title: Throughput, where: {metric: throughput_gbps}, y_label: Gb/s, along: protection}
      - {title: IOTLB misses, where: {metric: iotlb_misses_per_page}, y_label: Misses per page, along: protection}
      - {title: PTcache misses, where: {metric: ptcache_*}, y_label: Misses per page, along: protection}
      - {title: Tx segments, where: {metric: tx_segments_per_page}, y_label: Segments per page, along: protection}
