#include "cli/inputs.h"

#include <utility>

#include "cli/console.h"
#include "config/run_file.h"

namespace iommusim::cli {

Inputs::Inputs(const Arguments& arguments, const std::optional<std::string>& run_file,
               config::Assignments defaults)
    : assignments(std::move(defaults)) {
    if (run_file) {
        config::RunFile file = config::read_run_file(*run_file);
        assignments.insert(assignments.end(), file.assignments.begin(), file.assignments.end());
        files = std::move(file.files);
    }
    for (const std::string& argument : arguments.all("--set"))
        assignments.push_back(config::parse_override(argument));
}

config::Config Inputs::resolve() {
    config::Config config(assignments);
    files.insert(files.end(), config.files().begin(), config.files().end());
    for (const std::string& warning : config.warnings()) warn(warning);
    return config;
}

void warn_of_unused_keys(const config::Config& config, const config::Config& baseline) {
    for (const config::Parameter* parameter : config.unread()) {
        if (config.setting(*parameter).value == baseline.setting(*parameter).value) continue;
        warn(config.setting(*parameter).where.to_string() + ": " + parameter->key() + " has no effect here");
    }
}

void warn_of_unused_keys(const config::Config& config) {
    config::Assignments presets;
    for (const config::Name* preset : config::preset_keys) {
        presets.push_back({preset->key(), config[*preset], config.setting(*preset).where});
    }
    warn_of_unused_keys(config, config::Config(presets));
}

}  // namespace iommusim::cli
