// Checks many configurations in one process, which is how a sweep checks all its points before it starts.
//
// Each input line is {"trace": PATH or null, "layers": [...]}, and later layers win. A layer is a run file,
// {"file", "source", "line"}, or one key, {"key", "text", "source", "line"}; the last two say where it was
// written. Each answer is {"error"}, or {"keys", "resolved", "warnings"}: a run file that needs no other, and
// every value.

#include <iostream>

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/console.h"
#include "config/run_file.h"
#include "sim/replay.h"

namespace iommusim::cli {
namespace {

using Json = nlohmann::ordered_json;

config::RunFile merge_layers(const Json& layers) {
    config::RunFile merged;
    for (const Json& layer : layers) {
        const Location where{layer.at("source"), layer.at("line")};
        if (!layer.contains("file")) {
            merged.assignments.push_back({layer.at("key"), layer.at("text"), where});
            continue;
        }
        const config::RunFile file = config::read_run_file(layer.at("file"), where);
        merged.assignments.insert(merged.assignments.end(), file.assignments.begin(), file.assignments.end());
        merged.files.insert(merged.files.end(), file.files.begin(), file.files.end());
    }
    return merged;
}

config::Config checked_config(const Json& request, const config::RunFile& given) {
    if (request.at("trace").is_null()) {
        config::Config config(given.assignments);
        sim::check_run(config);
        return config;
    }
    const trace::TraceFile trace(request.at("trace"));
    config::Assignments assignments = sim::replay_defaults(trace.header(), given.files.empty());
    assignments.insert(assignments.end(), given.assignments.begin(), given.assignments.end());
    config::Config config(assignments);
    sim::check_replay(trace.header(), config);
    return config;
}

Json answer(const Json& request) {
    try {
        const config::Config config = checked_config(request, merge_layers(request.at("layers")));
        Json keys = Json::object();
        for (const config::Assignment& assignment : config.portable()) keys[assignment.key] = assignment.text;
        std::string resolved;
        for (const config::Parameter* parameter : config::Parameter::all()) {
            if (parameter->kind() != config::Kind::preset) resolved += config.text(*parameter) + ";";
        }
        return {{"keys", keys}, {"resolved", resolved}, {"warnings", config.warnings()}};
    } catch (const InputError& error) {
        return {{"error", error.what()}};
    }
}

void resolve(const Arguments& /*arguments*/) {
    for (std::string line; std::getline(std::cin, line);) {
        print(answer(Json::parse(line)).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
    }
}

const Command command{"resolve", "", {}, resolve};

}  // namespace
}  // namespace iommusim::cli
