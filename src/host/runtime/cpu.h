#pragma once

#include <cstdint>
#include <deque>
#include <utility>

#include "base/statistics.h"
#include "host/runtime/timeline.h"
#include "iommusim/config/config.h"

namespace iommusim::host {

/// A budget of cycles. Code charges what it does, and catches up before anything whose time matters.
class Core {
public:
    Core(Timeline& timeline, Clock clock, std::uint32_t id)
        : timeline_(timeline), clock_(clock), id_(id), queue_(timeline) {}

    std::uint32_t id() const { return id_; }

    /// Runs a job to its end, once the jobs that came before it have ended.
    Task run(Task job);

    void charge(std::uint64_t cycles) { owed_ += static_cast<Cycles>(cycles); }
    Timeline::Until catch_up() {
        return timeline_.until(timeline_.now() + clock_.time_of(std::exchange(owed_, 0)));
    }

private:
    friend class Cpu;

    Timeline& timeline_;
    Clock clock_;
    std::uint32_t id_;
    Cycles owed_ = 0;
    WaitQueue queue_;
    Gauge busy_;
};

/// The cores that the workload uses.
class Cpu {
public:
    Cpu(const config::Config& config, Timeline& timeline);

    Core& add_core() {
        return cores_.emplace_back(timeline_, clock_, static_cast<std::uint32_t>(cores_.size()));
    }
    std::size_t size() const { return cores_.size(); }

    void begin_window();
    void report(report::Metrics& metrics) const;

private:
    Timeline& timeline_;
    Clock clock_;
    std::deque<Core> cores_;
};

}  // namespace iommusim::host
