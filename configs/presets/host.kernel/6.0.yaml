# Linux 6.0 to 6.3, which the defaults follow. mlx5 keeps its own cache of mapped pages.
driver: {buffers: page-cache}
