#include "sim/replay.h"

#include "hardware/simulate.h"
#include "sim/report_builder.h"
#include "trace/replayer.h"

namespace iommusim::sim {
namespace {

void require_own_protection(const trace::Header& header, const config::Config& config) {
    if (keeps_protection(header, config)) return;
    config.reject({&config::protection},
                  "a replay keeps the trace's own addresses and invalidations; set it to as-captured");
}

}  // namespace

config::Assignments replay_defaults(const trace::Header& header, bool with_recorded) {
    config::Assignments assignments{{config::protection.key(), std::string(as_captured), {"defaults"}}};
    if (with_recorded) assignments.insert(assignments.end(), header.settings.begin(), header.settings.end());
    return assignments;
}

bool keeps_protection(const trace::Header& header, const config::Config& config) {
    const std::string protection = config[config::protection];
    return protection == as_captured ||
           protection == config::Config(replay_defaults(header))[config::protection];
}

void check_replay(const trace::Header& header, const config::Config& config) {
    require_own_protection(header, config);
    hardware::check(config);
}

report::Report replay(trace::TraceFile& trace, const config::Config& config, const Progress& progress,
                      report::Timeline* timeline) {
    const ReportBuilder builder;
    require_own_protection(trace.header(), config);
    trace::Source& source = trace.operations(config);
    trace::Replayer replayer(source, trace.file(), config);
    const auto on_progress = [&](Time now) {
        if (progress) progress(replayer.progress(now));
    };
    report::Report report =
        builder.build(config, hardware::simulate(config, replayer, {nullptr, on_progress, timeline}));
    for (std::string& note : source.notes()) report.notes.push_back(std::move(note));
    return report;
}

}  // namespace iommusim::sim
