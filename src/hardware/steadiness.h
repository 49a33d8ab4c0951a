#pragma once

#include "base/batch_means.h"
#include "iommusim/report/metrics.h"

namespace iommusim::hardware {

/// Says how exact the window's throughput is, and whether it is that of a steady state.
void report_steadiness(const BatchMeans& throughput, report::Metrics& metrics);

}  // namespace iommusim::hardware
