#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <unistd.h>
#include <vector>

#include <gtest/gtest.h>

#include "config/run_file.h"

namespace iommusim::test {

using Keys = std::vector<std::string>;

/// From `KEY=VALUE` texts; later wins.
inline config::Config configure(const Keys& keys, const Keys& more = {}) {
    config::Assignments assignments;
    for (const Keys* list : {&keys, &more}) {
        for (const std::string& key : *list) assignments.push_back(config::parse_override(key));
    }
    return config::Config(assignments);
}

/// The message of the InputError that `action` throws.
template <class Action>
std::string refusal_of(const Action& action) {
    try {
        action();
    } catch (const InputError& error) {
        return error.what();
    }
    return "(nothing was refused)";
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
    if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "\"" << part << "\" is not in \"" << text << "\"";
}

/// A folder that is removed with its files.
class Scratch {
public:
    Scratch() { std::filesystem::create_directories(folder_); }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

    std::string path(const std::string& name) const { return folder_ / name; }
    std::string write(const std::string& name, const std::string& content) const {
        std::ofstream(path(name), std::ios::binary) << content;
        return path(name);
    }

private:
    std::filesystem::path folder_ = testing::TempDir() + "iommusim-" + std::to_string(getpid());
};

}  // namespace iommusim::test
