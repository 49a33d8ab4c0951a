add_layer(host
    SOURCES
        host.cpp runtime/cpu.cpp runtime/timeline.cpp
        dma/dma_layer.cpp dma/flush_timer.cpp dma/invalidator.cpp dma/iova_space.cpp
        driver/channel.cpp driver/geometry.cpp driver/ring_port.cpp driver/rx_queue.cpp driver/tx_queue.cpp
        workload/workload.cpp
        # Invalidation policies
        dma/flush_queue.cpp
        dma/global_threshold.cpp
        dma/strict.cpp
        # Rx buffer sources
        driver/fresh_pages.cpp
        # Workloads
        workload/dma.cpp
        workload/stream.cpp
    USES base config report iova paging trace device)
