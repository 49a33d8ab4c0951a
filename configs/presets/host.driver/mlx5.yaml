# NVIDIA's ConnectX with mlx5, which the defaults follow. Where its pages come from depends on host.kernel.
nic: {descriptor_pages: 64, completion_size: 64}
