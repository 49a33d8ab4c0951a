#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "iommusim/report/metrics.h"

namespace iommusim::report {

inline constexpr std::uint64_t format_version = 1;

/// Named values, in order.
using Record = std::vector<std::pair<std::string, Value>>;

struct Report {
    /// Depends only on the input and the seed.
    Metrics metrics;
    /// Every key, with a value that `--set` takes.
    Record config;
    /// Wall time and build details.
    Record meta;
    /// What was assumed, and what the reader should know.
    std::vector<std::string> notes;
};

}  // namespace iommusim::report
