#include "host/net/moderator.h"

#include <algorithm>
#include <cmath>

namespace iommusim::host {
namespace {

using namespace std::chrono_literals;

const config::Duration rx_delay{"driver.moderation.rx_delay",
                                "auto",
                                {"0ns", "100ms"},
                                "Quiet time after an Rx completion that raises an interrupt; auto adapts"};
const config::Duration tx_delay{"driver.moderation.tx_delay",
                                "auto",
                                {"0ns", "100ms"},
                                "From the first Tx completion to its interrupt; auto adapts"};
const config::Count fixed_completions{"driver.moderation.completions",
                                      "32",
                                      {"1", "65536"},
                                      "With a fixed delay: completions that raise an interrupt at once"};

// mlx5's.
constexpr std::array<Moderator::Setting, 5> rx_choices{
    {{2us, 256}, {8us, 128}, {16us, 64}, {32us, 64}, {64us, 64}}};
constexpr std::array<Moderator::Setting, 5> tx_choices{
    {{1us, 128}, {8us, 128}, {32us, 128}, {64us, 128}, {128us, 128}}};
constexpr std::uint64_t interrupts_per_trial = 64;
constexpr double noticeable = 0.1;

}  // namespace

Moderator::Moderator(const config::Config& config, Queue queue)
    : restarts_(queue == Queue::rx),
      choices_(queue == Queue::rx ? rx_choices : tx_choices),
      setting_(choices_[choice_]) {
    if (const auto delay = config.find(queue == Queue::rx ? rx_delay : tx_delay)) {
        setting_ = {*delay, config[fixed_completions]};
        choices_ = {};
    }
}

void Moderator::completed(Time now, Bytes bytes) {
    bytes_ += bytes;
    ++packets_;
    if (++waiting_ >= setting_.completions) {
        due_ = std::min(due_, now);
    } else if (due_ == never || (restarts_ && due_ > now)) {
        due_ = now + setting_.delay;
    }
}

void Moderator::rearm(Time now, std::uint64_t waiting) {
    if (++interrupts_ == interrupts_per_trial && !choices_.empty()) adapt(now);
    waiting_ = waiting;
    due_ = waiting == 0 ? never : now + (waiting >= setting_.completions ? Time{} : setting_.delay);
}

void Moderator::adapt(Time now) {
    const double seconds = to_seconds(now - std::exchange(measured_from_, now));
    const auto rate = [&](std::uint64_t& count) {
        return static_cast<double>(std::exchange(count, 0)) / seconds;
    };
    const Rates rates{rate(bytes_), rate(packets_), -rate(interrupts_)};
    const auto [mine, theirs] = std::ranges::mismatch(rates, before_, [](double after, double before) {
        return std::abs(after - before) <= noticeable * std::abs(before);
    });
    const bool changed = mine != rates.end();
    if (state_ == State::settled && !changed) return;
    const bool better = changed && *mine > *theirs;
    before_ = rates;

    if (state_ == State::settling) {
        state_ = State::settled;
        return;
    }
    if (state_ == State::settled) {
        state_ = State::searching;
        direction_ = choice_ == 0 ? 1 : -1;
        turns_ = 0;
    } else if (!better) {
        direction_ = -direction_;
        // Both neighbours have been tried, and are no better.
        if (++turns_ == 2) state_ = State::settling;
    }
    step();
}

void Moderator::step() {
    const std::int64_t next = choice_ + direction_;
    if (next < 0 || next == std::ssize(choices_)) {
        state_ = State::settled;
        return;
    }
    setting_ = choices_[choice_ = next];
}

}  // namespace iommusim::host
