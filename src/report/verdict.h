#pragma once

#include "iommusim/report/metrics.h"

namespace iommusim::report {

extern const Metric bottleneck;
extern const Metric bottleneck_reason;

/// Names the bottleneck. It reads the other metrics alone, so a reader can check it against the report.
void add_verdict(Metrics& metrics);

}  // namespace iommusim::report
