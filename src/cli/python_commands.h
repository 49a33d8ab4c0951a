#pragma once

#include <map>
#include <span>
#include <string>

/// The commands that the Python package carries out. The program hands them over, so users learn one name.
namespace iommusim::cli {

/// Each with its line of help.
const std::map<std::string, std::string>& python_commands();

/// Replaces this process. `arguments` start with the command's name.
[[noreturn]] void hand_to_python(std::span<char*> arguments);

}  // namespace iommusim::cli
