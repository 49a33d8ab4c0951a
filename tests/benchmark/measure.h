#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <sstream>

#include <fmt/core.h>
#include <sys/resource.h>

#include "base/child_process.h"

namespace iommusim {

struct Measurement {
    double seconds = 0;
    double items = 0;
    double peak_megabytes = 0;

    double nanoseconds_each() const { return 1e9 * seconds / items; }

    void operator+=(const Measurement& other) {
        seconds += other.seconds;
        items += other.items;
        peak_megabytes = std::max(peak_megabytes, other.peak_megabytes);
    }
};

/// `simulate` returns how many items it got through.
inline Measurement measure(const std::function<double()>& simulate) {
    const ChildResult child = run_in_child([&] {
        const auto start = std::chrono::steady_clock::now();
        const double items = simulate();
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        fmt::print("{} {} {}\n", elapsed.count(), items, static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
        return 0;
    });
    Measurement result;
    std::istringstream(child.output) >> result.seconds >> result.items >> result.peak_megabytes;
    return result;
}

}  // namespace iommusim
