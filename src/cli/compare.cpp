#include <array>
#include <cerrno>
#include <system_error>
#include <unistd.h>

#include <boost/algorithm/string/split.hpp>
#include <sys/wait.h>

#include "cli/console.h"
#include "cli/inputs.h"
#include "config/run_file.h"
#include "report/json.h"
#include "sim/run.h"

namespace iommusim::cli {
namespace {

/// What `action` prints when it runs in a process of its own, which each SystemC simulation needs.
std::string output_of_child(const std::function<void()>& action) {
    std::array<int, 2> ends{};
    const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        _exit(exit_status_of(action));
    }
    close(ends[1]);
    std::string output;
    std::array<char, 4096> block{};
    for (ssize_t got = 0; (got = read(ends[0], block.data(), block.size())) > 0;)
        output.append(block.data(), got);
    close(ends[0]);

    int status = 0;
    if (waitpid(child, &status, 0) != child || !WIFEXITED(status))
        throw SimulationError("a simulation was killed");
    if (WEXITSTATUS(status) != 0) throw ExitStatus(WEXITSTATUS(status));
    return output;
}

report::Report simulate(const config::Config& config, const std::string& label) {
    ProgressBar bar(label);
    return sim::run(config, nullptr, std::ref(bar));
}

void compare(const Arguments& arguments) {
    const report::Format format = arguments.format();
    const Inputs common(arguments, arguments["RUN"]);
    config::Assignment varied = config::parse_override(arguments["--vary"], "--vary");
    std::vector<std::string> values;
    boost::split(values, varied.text, [](char letter) { return letter == ','; });

    std::vector<config::Config> configs;
    for (const std::string& value : values) {
        Inputs inputs = common;
        varied.text = value;
        inputs.assignments.push_back(varied);
        configs.push_back(inputs.resolve());
    }
    std::vector<report::Report> reports;
    for (std::size_t index = 0; index < configs.size(); ++index) {
        reports.push_back(report::report_from_json(output_of_child([&] {
            print(report::to_json(simulate(configs[index], values[index])));
            warn_of_unused_keys(configs[index]);
        })));
    }
    print(report::render_comparison(varied.key, reports, format));
}

const Command command{"compare",
                      "Simulate a run file for each value of one key, side by side",
                      {run_file_argument(),
                       {"--vary", "KEY=A,B,...", "The key and its values", Option::Need::required},
                       set_option(),
                       format_option()},
                      compare};

}  // namespace
}  // namespace iommusim::cli
