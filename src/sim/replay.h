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

/// Whether the protection that `config` names is the trace's own, as a replay needs.
bool keeps_protection(const trace::Header& header, const config::Config& config);

/// Throws whatever a replay would throw about its configuration.
void check_replay(const trace::Header& header, const config::Config& config);

report::Report replay(trace::TraceFile& trace, const config::Config& config, const Progress& progress = {},
                      report::Timeline* timeline = nullptr);

}  // namespace iommusim::sim
