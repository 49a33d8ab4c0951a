#include "sim/replay.h"

#include "cli/console.h"
#include "cli/inputs.h"

namespace iommusim::cli {
namespace {

report::Report simulate(trace::TraceFile& trace, const config::Config& config) {
    ProgressBar bar("replay");
    return sim::replay(trace, config, std::ref(bar));
}

void replay(const Arguments& arguments) {
    const report::Format format = arguments.format();
    trace::TraceFile trace(arguments["TRACE"]);
    const auto run_file = arguments.find("--config");
    const config::Config config =
        Inputs(arguments, run_file, sim::replay_defaults(trace.header(), !run_file)).resolve();
    const report::Report report = simulate(trace, config);
    warn_of_unused_keys(config, config::Config(sim::replay_defaults(trace.header())));
    print_report(report, format);
}

const Command command{
    "replay",
    "Simulate a trace or a host's capture",
    {trace_argument(),
     {"--config", "RUN", "A run file for the hardware, in place of the keys stored in the trace"},
     set_option(),
     format_option()},
    replay};

}  // namespace
}  // namespace iommusim::cli
