title: Three ways to receive at 100 Gb/s
base: ../quickstart.yaml
axes:
  protection: [off, linux-strict, fast-and-safe]
