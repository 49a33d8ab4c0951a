#include "sim/run.h"

#include "hardware/simulate.h"
#include "host/host.h"
#include "sim/functional.h"
#include "sim/replay.h"
#include "sim/report_builder.h"
#include "trace/files.h"
#include "trace/recorder.h"

namespace iommusim::sim {
namespace {

std::unique_ptr<trace::Software> live_host(const config::Config& config) {
    if (config[config::protection] == as_captured) {
        config.reject({&config::protection}, "that is for replay only; choose a scheme such as linux-strict");
    }
    return host::make_host(config);
}

}  // namespace

report::Report run(const config::Config& config, OutputFile* recording, const Progress& progress,
                   report::Timeline* timeline) {
    const ReportBuilder builder;
    const auto host = live_host(config);
    const auto sink =
        recording != nullptr ? trace::write_trace(*recording, {.settings = config.portable()}) : nullptr;
    const auto on_progress = [&](Time now) {
        if (progress) progress(host->progress(now));
    };
    report::Metrics metrics = hardware::simulate(config, *host, {sink.get(), on_progress, timeline});
    if (sink) sink->finish({});
    return builder.build(config, std::move(metrics));
}

void generate_trace(const config::Config& config, OutputFile& trace, const Progress& progress) {
    constexpr std::uint64_t steps_per_update = 4096;
    hardware::check(config);  // The trace keeps these keys for its replay.
    const auto host = live_host(config);
    const auto sink = trace::write_trace(trace, {.settings = config.portable()});
    FunctionalHardware hardware(config, hardware::invalidation_round_trip(config));
    trace::Recorder recorder(hardware, *sink);
    for (std::uint64_t steps = 0; hardware.step(*host, recorder); ++steps) {
        if (progress && steps % steps_per_update == 0) progress(host->progress(hardware.now()));
    }
    host->check_finished();
    sink->finish(
        {"This trace was generated without timed hardware, so it has no drops at the NIC's buffer."});
}

void check_run(const config::Config& config) {
    live_host(config);
    hardware::check(config);
}

void check(const config::Config& config) {
    host::make_host(config);
    hardware::check(config);
}

}  // namespace iommusim::sim
