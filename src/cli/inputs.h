#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "iommusim/config/config.h"

namespace iommusim::cli {

/// A command's keys, in rising precedence: `defaults`, a run file, and each `--set`.
struct Inputs {
    Inputs(const Arguments& arguments, const std::optional<std::string>& run_file,
           config::Assignments defaults = {});

    /// Also prints its warnings, and adds the preset files that it opened to `files`.
    config::Config resolve();

    config::Assignments assignments;
    /// No output may replace one of these.
    std::vector<std::string> files;
};

/// Warns of the keys that the user changed from `baseline` and that nothing has read.
void warn_of_unused_keys(const config::Config& config, const config::Config& baseline);
/// The same, against the presets alone.
void warn_of_unused_keys(const config::Config& config);

}  // namespace iommusim::cli
