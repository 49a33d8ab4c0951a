#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "iommusim/config/config.h"

namespace iommusim::host {

/// Decides when one completion queue interrupts: after a delay or a number of completions, whichever comes
/// first. Adaptive moderation climbs a list of such settings towards the most traffic, and then the fewest
/// interrupts.
class Moderator {
public:
    enum class Queue : std::uint8_t { rx, tx };
    struct Setting {
        Time delay;
        std::uint64_t completions;
    };

    Moderator(const config::Config& config, Queue queue);

    void completed(Time now, Bytes bytes);
    /// `never` while nothing is waiting.
    Time due() const { return due_; }
    /// A round of polls has ended, and left `waiting` completions.
    void rearm(Time now, std::uint64_t waiting);

private:
    /// Per second, and the more important first: bytes, packets, and interrupts with their sign changed.
    using Rates = std::array<double, 3>;

    /// A search ends with one more trial, whose rates the later ones are compared with.
    enum class State : std::uint8_t { searching, settling, settled };

    void adapt(Time now);
    void step();

    /// Each Rx completion starts the delay again.
    bool restarts_;
    std::span<const Setting> choices_;
    std::int64_t choice_ = 1;
    Setting setting_;
    std::uint64_t waiting_ = 0;
    Time due_ = never;

    Time measured_from_{};
    Bytes bytes_ = 0;
    std::uint64_t packets_ = 0;
    std::uint64_t interrupts_ = 0;
    Rates before_{};
    std::int64_t direction_ = 1;
    std::uint32_t turns_ = 0;
    State state_ = State::settled;
};

}  // namespace iommusim::host
