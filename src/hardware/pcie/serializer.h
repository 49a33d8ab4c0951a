#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "iommusim/base/units.h"

namespace iommusim::hardware {

/// One direction of a link. Each cycle carries a byte on every lane, and packets follow each other without
/// padding. A burst of link-layer overhead falls due at a fixed interval, and goes out between TLPs.
class Serializer {
public:
    Serializer(std::uint32_t lanes, Cycles overhead_interval, Bytes overhead_bytes)
        : lane_shift_(std::countr_zero(lanes)),
          interval_(overhead_interval),
          overhead_(static_cast<std::int64_t>(overhead_bytes)),
          overhead_due_(overhead_bytes == 0 ? std::numeric_limits<Cycles>::max() : overhead_interval) {}

    /// The first cycle from `cycle` on in which a TLP can start. No later call may name an earlier cycle.
    Cycles next_start(Cycles cycle) {
        const bool long_idle = cycle - interval_ >= overhead_due_ && free_cycle() < overhead_due_;
        if (long_idle) overhead_due_ += (cycle - overhead_due_) / interval_ * interval_;
        for (; overhead_due_ <= std::max(cycle, free_cycle()); overhead_due_ += interval_) {
            free_byte_ = std::max(free_byte_, overhead_due_ << lane_shift_) + overhead_;
        }
        return std::max(cycle, free_cycle());
    }

    /// Sends a TLP from the cycle that next_start() gave, and returns the edge by which all of it has left.
    Cycles send(Cycles start, Bytes bytes) {
        free_byte_ = std::max(free_byte_, start << lane_shift_) + static_cast<std::int64_t>(bytes);
        sent_ += bytes;
        return ((free_byte_ - 1) >> lane_shift_) + 1;
    }

    /// The cycle that has the first byte which nothing has taken yet.
    Cycles free_cycle() const { return free_byte_ >> lane_shift_; }

    /// The cycles that the window's TLPs took, with their share of the overhead.
    double busy_cycles() const {
        const auto lanes = static_cast<double>(1U << lane_shift_);
        return static_cast<double>(sent_) /
               (lanes - (static_cast<double>(overhead_) / static_cast<double>(interval_)));
    }
    void begin_window() { sent_ = 0; }

private:
    int lane_shift_;
    Cycles interval_;
    std::int64_t overhead_;
    Cycles overhead_due_;
    std::int64_t free_byte_ = 0;
    Bytes sent_ = 0;
};

}  // namespace iommusim::hardware
