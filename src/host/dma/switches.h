#pragma once

#include "iommusim/config/parameter.h"

/// The DMA layer's keys that its callers depend on too.
namespace iommusim::host {

extern const config::Flag iommu_enabled;
extern const config::Flag ranged_unmaps;

}  // namespace iommusim::host
