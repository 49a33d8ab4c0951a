#include "sim/replay.h"

#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/timeline_files.h"

namespace iommusim::cli {
namespace {

report::Report simulate(trace::TraceFile& trace, const config::Config& config, TimelineFiles& files) {
    ProgressBar bar("replay");
    return sim::replay(trace, config, std::ref(bar), files.timeline());
}

/// A run file is given for its hardware, and nearly every one names a protection too.
void pass_over_protection_of_run_file(const trace::Header& header, Inputs& inputs) {
    const config::Config config(inputs.assignments);
    const Location where = config.setting(config::protection).where;
    if (where.line == 0 || sim::keeps_protection(header, config)) return;
    warn(where.to_string() +
         ": protection has no effect here; a replay keeps the trace's own addresses and invalidations");
    std::erase_if(inputs.assignments, [&](const config::Assignment& each) {
        return each.key == config::protection.key() && each.where.line > 0;
    });
}

void replay(const Arguments& arguments) {
    const report::Format format = arguments.format();
    trace::TraceFile trace(arguments["TRACE"]);
    const auto run_file = arguments.find("--config");
    Inputs inputs(arguments, run_file, sim::replay_defaults(trace.header(), !run_file));
    pass_over_protection_of_run_file(trace.header(), inputs);
    const config::Config config = inputs.resolve();
    inputs.files.push_back(arguments["TRACE"]);
    TimelineFiles files(arguments, config, inputs.files);
    const report::Report report = simulate(trace, config, files);
    files.commit();
    warn_of_unused_keys(config, config::Config(sim::replay_defaults(trace.header())));
    print_report(report, format);
}

const Command command{
    "replay",
    "Simulate a trace or a host's capture",
    {trace_argument(),
     {"--config", "RUN", "A run file for the hardware, in place of the keys stored in the trace"},
     set_option(),
     format_option(),
     timeline_option(),
     vcd_option()},
    replay};

}  // namespace
}  // namespace iommusim::cli
