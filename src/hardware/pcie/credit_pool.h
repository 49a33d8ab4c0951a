#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/fifo.h"
#include "base/statistics.h"

namespace iommusim::hardware {

/// Counted resources that are taken together, such as header and data credits. A return is announced as soon
/// as its time is known, so that a waiter can work out when it may go on and needs no event for each return.
template <std::size_t Kinds>
class CreditPool {
public:
    using Amount = std::array<std::uint32_t, Kinds>;

    explicit CreditPool(Amount capacity) : capacity_(capacity), free_(capacity) {}

    /// When the announced returns make `need` available; `never` if they are not enough.
    Time available_at(const Amount& need) const {
        Amount free = free_;
        Time time{};
        for (std::uint64_t next = returns_.head(); !covers(free, need); ++next) {
            if (next == returns_.tail()) return never;
            for (std::size_t kind = 0; kind < Kinds; ++kind) free[kind] += returns_[next].amount[kind];
            time = returns_[next].time;
        }
        return time;
    }

    /// `need` must be available by now.
    void take(Time now, const Amount& need) {
        settle(now);
        integrate_to(now);
        for (std::size_t kind = 0; kind < Kinds; ++kind) free_[kind] -= need[kind];
    }

    /// Returns must be announced in time order.
    void give_back(Time time, const Amount& amount) { returns_.push({time, amount}); }

    /// Whether everything that was taken has been given back, and no more.
    bool balanced() const {
        Amount free = free_;
        for (std::uint64_t next = returns_.head(); next < returns_.tail(); ++next) {
            for (std::size_t kind = 0; kind < Kinds; ++kind) free[kind] += returns_[next].amount[kind];
        }
        return free == capacity_;
    }

    void begin_window(Time now) {
        settle(now);
        in_use_ = {};
        window_start_ = changed_ = now;
    }

    std::optional<double> percent_in_use(Time now, std::size_t kind) {
        settle(now);
        integrate_to(now);
        return percent(in_use_[kind] / capacity_[kind], (now - window_start_).count());
    }

private:
    struct Return {
        Time time{};
        Amount amount{};
    };

    static bool covers(const Amount& free, const Amount& need) {
        bool enough = true;
        for (std::size_t kind = 0; kind < Kinds; ++kind) enough &= free[kind] >= need[kind];
        return enough;
    }

    void settle(Time now) {
        for (; !returns_.empty() && returns_.front().time <= now; returns_.pop()) {
            integrate_to(returns_.front().time);
            for (std::size_t kind = 0; kind < Kinds; ++kind) free_[kind] += returns_.front().amount[kind];
        }
    }

    void integrate_to(Time time) {
        const auto elapsed = static_cast<double>((time - changed_).count());
        for (std::size_t kind = 0; kind < Kinds; ++kind)
            in_use_[kind] += elapsed * (capacity_[kind] - free_[kind]);
        changed_ = time;
    }

    Amount capacity_;
    Amount free_;
    Fifo<Return> returns_;
    /// The amount in use, integrated over the window.
    std::array<double, Kinds> in_use_{};
    Time window_start_{};
    Time changed_{};
};

}  // namespace iommusim::hardware
