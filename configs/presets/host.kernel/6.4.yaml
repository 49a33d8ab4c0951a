# Linux 6.4 to 6.6: mlx5 leaves its pages to page_pool, which keeps them mapped.
driver: {buffers: page-pool}
