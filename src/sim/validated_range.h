#pragma once

#include <optional>
#include <string>

#include "iommusim/config/config.h"
#include "iommusim/report/metrics.h"

namespace iommusim::sim {

/// Says how a finished run differs from those in which its platform was compared with hardware, if it does.
std::optional<std::string> outside_validated_range(const config::Config& config,
                                                   const report::Metrics& metrics);

}  // namespace iommusim::sim
