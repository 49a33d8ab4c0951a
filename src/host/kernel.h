#pragma once

#include "host/dma/dma_layer.h"
#include "host/runtime/cpu.h"
#include "host/runtime/page_allocator.h"

namespace iommusim::host {

/// What drivers and workloads run on.
struct Kernel {
    explicit Kernel(const config::Config& config) : cpu(config, timeline), dma(config, timeline) {}

    /// First, since suspended tasks hold pages until the timeline goes.
    PageAllocator memory;
    Timeline timeline;
    Cpu cpu;
    DmaLayer dma;
};

}  // namespace iommusim::host
