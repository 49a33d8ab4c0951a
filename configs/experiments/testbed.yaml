# What the experiments of Fast & Safe (Rubin, Agarwal, Cai and Agarwal, SOSP 2024) have in common, from its
# section 2.2 and its artifact's scripts.
platform: cascade-lake
protection: linux-strict
nic: {link_rate: 100Gbps, mtu: 4000, ring_size: 256}
driver: {initial_ring_size: 1024}   # the driver's default
tcp: {congestion_control: dctcp, send_buffer: 1000000, receive_buffer: 2000000}
report: {page_bytes: 3906.25}
# The real runs last minutes. Loss shuffles the IOVAs sooner, and the warm-up outlasts the timeouts that it leaves.
workload: {loss_rate: 0.0003}
run: {ageing: 1s, warmup: 250ms, duration: 1s}
