#include "sim/run.h"

#include "hardware/simulate.h"
#include "sim/aged_host.h"
#include "sim/replay.h"
#include "sim/report_builder.h"
#include "sim/validated_range.h"
#include "trace/files.h"
#include "trace/recorder.h"

namespace iommusim::sim {
namespace {

std::unique_ptr<AgedHost> live_host(const config::Config& config, const Progress& progress = {}) {
    if (config[config::protection] == as_captured) {
        config.reject({&config::protection}, "that is for replay only; choose a scheme such as linux-strict");
    }
    return std::make_unique<AgedHost>(config, hardware::invalidation_round_trip(config), progress);
}

}  // namespace

report::Report run(const config::Config& config, OutputFile* recording, const Progress& progress,
                   report::Timeline* timeline) {
    const ReportBuilder builder;
    const auto host = live_host(config, progress);
    const auto sink =
        recording != nullptr ? trace::write_trace(*recording, {.settings = config.portable()}) : nullptr;
    const auto on_progress = [&](Time now) {
        if (progress) progress(host->progress(now));
    };
    report::Metrics metrics = hardware::simulate(config, *host, {sink.get(), on_progress, timeline});
    if (sink) sink->finish({});
    report::Report report = builder.build(config, std::move(metrics));
    for (std::string& warning : host->warnings()) report.notes.push_back(std::move(warning));
    if (auto note = outside_validated_range(config, report.metrics)) report.notes.push_back(std::move(*note));
    return report;
}

void generate_trace(const config::Config& config, OutputFile& trace, const Progress& progress) {
    constexpr std::uint64_t steps_per_update = 4096;
    hardware::check(config);  // The trace keeps these keys for its replay.
    const auto host = live_host(config, progress);
    const auto sink = trace::write_trace(trace, {.settings = config.portable()});
    FunctionalHardware hardware(config, hardware::invalidation_round_trip(config));
    trace::Recorder recorder(hardware, *sink);
    for (std::uint64_t steps = 0; hardware.step(*host, recorder); ++steps) {
        if (progress && steps % steps_per_update == 0) progress(host->progress(hardware.now()));
    }
    host->check_finished();
    sink->finish(
        {"This trace was generated without timed hardware, so its only drops at the NIC's buffer are those "
         "of workload.loss_rate."});
}

void check_run(const config::Config& config) {
    live_host(config);
    hardware::check(config);
}

void check(const config::Config& config) {
    const host::Host host(config);
    hardware::check(config);
}

}  // namespace iommusim::sim
