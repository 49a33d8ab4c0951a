#pragma once

#include "iommusim/config/config.h"
#include "iommusim/report/metrics.h"
#include "tests/hardware/script.h"

namespace iommusim::test {

struct BenchResult : Outcome {
    /// Per-page metrics are plain counts here.
    report::Metrics metrics;
};

/// Runs a script on the real DMA engine, link, root complex, IOMMU and memory. It works once in a process.
BenchResult run_on_bench(const config::Config& config, const Script& script);

}  // namespace iommusim::test
