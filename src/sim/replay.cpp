#include "sim/replay.h"

#include "hardware/simulate.h"
#include "sim/report_builder.h"
#include "trace/replayer.h"

namespace iommusim::sim {

config::Assignments replay_defaults(const trace::Header& header, bool with_recorded) {
    config::Assignments assignments{{config::protection.key(), std::string(as_captured), {"defaults"}}};
    if (with_recorded) assignments.insert(assignments.end(), header.settings.begin(), header.settings.end());
    return assignments;
}

report::Report replay(trace::TraceFile& trace, const config::Config& config, const Progress& progress) {
    const ReportBuilder builder;
    const config::Config recorded(replay_defaults(trace.header()));
    if (config[config::protection] != as_captured &&
        config[config::protection] != recorded[config::protection]) {
        config.reject(
            {&config::protection},
            "a replay keeps the trace's own addresses and invalidations; add --set protection=as-captured");
    }
    trace::Source& source = trace.operations(config);
    trace::Replayer replayer(source, trace.file(), config);
    const auto on_progress = [&](Time now) {
        if (progress) progress(replayer.progress(now));
    };
    report::Report report =
        builder.build(config, hardware::simulate(config, replayer, {nullptr, on_progress}));
    report.notes = source.notes();
    return report;
}

}  // namespace iommusim::sim
