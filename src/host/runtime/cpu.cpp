#include "host/runtime/cpu.h"

#include <algorithm>

namespace iommusim::host {
namespace {

const config::Frequency cpu_clock{"cpu.clock", "3GHz", {"10MHz", "100GHz"}, "Clock of the cores"};

const report::Metric mean_load{report::Section::software,
                               "cpu_percent",
                               "%",
                               "Busy time, averaged over the workload's cores",
                               {.headline = true}};
const report::Metric highest_load{report::Section::software, "cpu_busiest_percent", "%",
                                  "Busy time of the busiest core"};

}  // namespace

Task Core::run(Task job) {
    if (busy_.level() == 0) {
        busy_.add(timeline_.now(), 1);
    } else {
        co_await queue_.wait();
    }
    co_await job;
    co_await catch_up();
    if (queue_.empty()) busy_.remove(timeline_.now(), 1);
    queue_.wake_one();
}

Cpu::Cpu(const config::Config& config, Timeline& timeline) : timeline_(timeline), clock_(config[cpu_clock]) {}

void Cpu::begin_window() {
    for (Core& core : cores_) core.busy_.restart(timeline_.now());
}

void Cpu::report(report::Metrics& metrics) const {
    double sum = 0;
    double highest = 0;
    for (const Core& core : cores_) {
        const double load = core.busy_.mean(timeline_.now());
        sum += load;
        highest = std::max(highest, load);
    }
    metrics.set(mean_load, percent(sum, cores_.size()));
    metrics.set(highest_load, 100 * highest);
}

}  // namespace iommusim::host
