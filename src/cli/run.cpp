#include "sim/run.h"

#include "cli/console.h"
#include "cli/inputs.h"

namespace iommusim::cli {
namespace {

report::Report simulate(const config::Config& config, std::optional<OutputFile>& recording) {
    ProgressBar bar("run");
    return sim::run(config, recording ? &*recording : nullptr, std::ref(bar));
}

void run(const Arguments& arguments) {
    const report::Format format = arguments.format();
    Inputs inputs(arguments, arguments["RUN"]);
    const config::Config config = inputs.resolve();
    std::optional<OutputFile> recording;
    if (const auto path = arguments.find("--record")) {
        if (*path == "-") throw InputError({"--record"}, "the report goes to standard output; name a file");
        recording.emplace(*path, inputs.files);
    }
    const report::Report report = simulate(config, recording);
    warn_of_unused_keys(config);
    print_report(report, format);
}

const Command command{"run",
                      "Simulate one run file",
                      {run_file_argument(),
                       set_option(),
                       format_option(),
                       {"--record", "TRACE", "Also write the run's trace, for replay"}},
                      run};

}  // namespace
}  // namespace iommusim::cli
