#pragma once

#include <algorithm>

#include "iommusim/base/units.h"

namespace iommusim::host::tcp {

/// A flow's round-trip time, smoothed, and the retransmission timeout that follows from it.
class RoundTrip {
public:
    explicit RoundTrip(Time least_margin) : least_margin_(least_margin) {}

    void add(Time sample) {
        if (shortest_ == never) {
            smoothed_ = sample;
            deviation_ = sample / 2;
        }
        deviation_ += (std::chrono::abs(sample - smoothed_) - deviation_) / 4;
        smoothed_ += (sample - smoothed_) / 8;
        shortest_ = std::min(shortest_, sample);
        backoff_ = 1;
    }
    /// Doubles the timeout, until the next sample.
    void back_off() {
        if (timeout() < longest_timeout) backoff_ *= 2;
    }

    Time smoothed() const { return smoothed_; }
    Time shortest() const { return shortest_; }
    Time timeout() const {
        return std::min(longest_timeout, backoff_ * (smoothed_ + std::max(least_margin_, 4 * deviation_)));
    }

private:
    static constexpr Time longest_timeout = std::chrono::seconds{120};

    Time least_margin_;
    Time smoothed_{};
    Time deviation_{};
    Time shortest_ = never;
    std::int64_t backoff_ = 1;
};

}  // namespace iommusim::host::tcp
