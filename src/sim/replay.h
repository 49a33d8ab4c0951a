#pragma once

#include <string_view>

#include "sim/run.h"
#include "trace/files.h"

namespace iommusim::sim {

/// The protection of a replay that keeps the trace's own addresses and invalidations.
inline constexpr std::string_view as_captured = "as-captured";

/// The keys that a replay starts from: those of the run that wrote the trace, unless `with_recorded` is
/// false.
config::Assignments replay_defaults(const trace::Header& header, bool with_recorded = true);

report::Report replay(trace::TraceFile& trace, const config::Config& config, const Progress& progress = {});

}  // namespace iommusim::sim
