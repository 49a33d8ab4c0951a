#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace iommusim {

/// Where a piece of input came from: a file and line, or a flag such as `--set nic.mtu=9000`.
struct Location {
    std::string source;
    std::uint64_t line = 0;

    std::string to_string() const { return line == 0 ? source : source + ":" + std::to_string(line); }
};

/// The user's input is wrong. The program exits with status 2.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
    InputError(const Location& where, const std::string& cause)
        : std::runtime_error(where.to_string() + ": " + cause) {}
};

/// A value or operation is wrong, says code that cannot know where it came from. Whoever does know rethrows
/// it as an InputError with the location.
class Refusal : public InputError {
public:
    explicit Refusal(const std::string& cause) : InputError(cause) {}
};

/// The model broke one of its own invariants, or stopped making progress.
class SimulationError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace iommusim
