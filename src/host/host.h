#pragma once

#include <memory>

#include "iommusim/config/config.h"
#include "iommusim/trace/seam.h"

namespace iommusim::host {

/// The live software: a workload on its driver and the DMA layer, for a warm-up and a measured window. Throws
/// for a configuration that cannot work.
std::unique_ptr<trace::Software> make_host(const config::Config& config);

}  // namespace iommusim::host
