#pragma once

#include <optional>
#include <string>

#include "iommusim/config/config.h"

namespace iommusim::sim {

/// Says how a finished run differs from those in which its platform was compared with hardware, if it does.
std::optional<std::string> outside_validated_range(const config::Config& config);

}  // namespace iommusim::sim
