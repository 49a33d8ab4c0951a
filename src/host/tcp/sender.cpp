#include "host/tcp/sender.h"

#include <cmath>
#include <limits>

namespace iommusim::host::tcp {
namespace {

/// This many segments beyond a gap prove a loss.
constexpr std::uint64_t duplicate_threshold = 3;

}  // namespace

Sender::Sender(const Settings& settings)
    : settings_(settings),
      control_(CongestionControls::create(settings.congestion_control)),
      round_trip_(settings.min_rto),
      window_edge_(settings.receive_buffer / 2),
      threshold_(std::numeric_limits<double>::infinity()) {}

void Sender::write(Bytes bytes, bool more) {
    written_ += bytes;
    more_ = more;
}

std::uint64_t Sender::allowance() const {
    const auto window = static_cast<std::uint64_t>(window_);
    // Half a window at most, so that there are always two packets to be acknowledged.
    return std::min({window - std::min(window, board_.in_flight()), std::max<std::uint64_t>(1, window / 2),
                     settings_.tso_segments});
}

Bytes Sender::sendable_bytes() const {
    const Bytes sent = board_.sent_bytes();
    const Bytes bytes = std::max(sent, std::min(written_, window_edge_)) - sent;
    return !more_ && sent + bytes == written_ ? bytes : bytes - (bytes % settings_.segment);
}

std::optional<Packet> Sender::next_packet(Time now) {
    const bool was_idle = board_.outstanding() == 0;
    std::optional<Packet> packet;
    if (std::exchange(probe_due_, false)) {
        packet = next_probe(now);
    } else if (board_.lost() == 0) {
        packet = next_new(now);
    } else if (allowance() > 0) {
        packet = board_.resend_lost(now, allowance(), settings_.segment);
    }
    if (!packet) {
        if (deadline_ == never) restart_timer(now);
        return packet;
    }
    packet->push = packet->segments.count() > 1 || packet->offset + packet->payload == written_;
    cut_.sent += static_cast<double>(packet->segments.count());
    if (was_idle) heard_at_ = now;
    if (was_idle || timer_ == Timer::tail_probe) restart_timer(now);
    return packet;
}

std::optional<Packet> Sender::next_new(Time now) {
    const Bytes wanted = std::min(sendable_bytes(), settings_.tso_segments * settings_.segment);
    const Bytes allowed = allowance() * settings_.segment;
    window_limits_ = allowed < wanted;
    // TSO waits for the next ACK sooner than send a sliver of the window.
    const bool sliver =
        phase_ < Phase::recovering && static_cast<double>(3 * allowance()) < std::floor(window_);
    if (wanted == 0 || allowed == 0 || (window_limits_ && sliver && board_.in_flight() > 1))
        return std::nullopt;
    return board_.send_new(now, std::min(wanted, allowed), settings_.segment);
}

Packet Sender::next_probe(Time now) {
    if (board_.outstanding() == 0 || sendable_bytes() > 0)
        return board_.send_new(now, std::min(written_ - board_.sent_bytes(), settings_.segment),
                               settings_.segment);
    board_.give_up_on_last();
    return board_.resend_lost(now, 1, settings_.segment);
}

void Sender::acknowledged(Time now, const Acknowledgement& acknowledgement) {
    window_edge_ = std::max(window_edge_, acknowledgement.window_edge);
    const std::uint64_t head = board_.head();
    const auto [delivered, round_trip] = board_.acknowledge(now, acknowledgement);
    if (delivered == 0) return;
    heard_at_ = now;
    probed_ = probe_due_ = false;
    if (round_trip) round_trip_.add(*round_trip);
    control_->note_delivered(delivered, acknowledgement.echo);
    if (board_.head() > round_trip_end_) {
        control_->round_trip_ended();
        round_trip_end_ = board_.tail();
    }

    if (phase_ != Phase::open && board_.head() >= recover_) {
        if (phase_ != Phase::timed_out) window_ = threshold_;
        phase_ = Phase::open;
    }
    if (acknowledgement.echo && phase_ == Phase::open) {
        if (const auto threshold = control_->after_mark(window_)) cut_window(Phase::marked, *threshold);
    }
    if (board_.head() > head || timer_ != Timer::retransmission) restart_timer(now);
    find_losses(now);
    adjust_window(now, delivered);
}

void Sender::find_losses(Time now) {
    const bool certain =
        phase_ >= Phase::recovering || board_.selectively_acknowledged() >= duplicate_threshold;
    const Time due = board_.find_losses(now, certain ? Time{} : round_trip_.shortest() / 4);
    if (board_.lost() > 0 && phase_ < Phase::recovering) {
        cut_window(Phase::recovering, control_->after_loss(window_));
        restart_timer(now);
    }
    if (due != never) set_timer(now, Timer::reordering, due - now + (2 * settings_.tick));
}

void Sender::cut_window(Phase phase, double threshold) {
    phase_ = phase;
    recover_ = board_.tail();
    threshold_ = std::max(2.0, std::floor(threshold));
    cut_ = {.window_before = window_};
}

void Sender::adjust_window(Time now, std::uint64_t delivered) {
    const auto in_flight = static_cast<double>(board_.in_flight());
    const auto newly = static_cast<double>(delivered);
    if (phase_ == Phase::marked || phase_ == Phase::recovering) {
        cut_.delivered += newly;
        const double may_send =
            in_flight > threshold_
                ? std::ceil(cut_.delivered * threshold_ / cut_.window_before) - cut_.sent
                : std::min(threshold_ - in_flight, std::max(cut_.delivered - cut_.sent, newly) + 1);
        window_ = std::max(1.0, in_flight + std::max(may_send, cut_.sent == 0 ? 1.0 : 0.0));
    } else if (window_ < threshold_) {
        if (window_ < 2 * (in_flight + newly)) window_ = std::min(threshold_, window_ + newly);
    } else if (window_limits_) {
        window_ = control_->grown(now, window_, delivered);
    }
}

void Sender::set_timer(Time now, Timer timer, Time delay) {
    timer_ = timer;
    deadline_ = now + delay;
}

void Sender::restart_timer(Time now) {
    if (board_.outstanding() == 0) {
        const bool shut_out =
            written_ > window_edge_ && sendable_bytes() == 0 && written_ > board_.sent_bytes();
        set_timer(now, Timer::window_probe, round_trip_.timeout());
        if (!shut_out) deadline_ = never;
    } else if (phase_ >= Phase::recovering || probed_) {
        set_timer(now, Timer::retransmission, round_trip_.timeout());
    } else {
        // A lone segment's ACK may be delayed, so its probe comes no sooner than a timeout would.
        const Time slack = board_.outstanding() == 1 ? settings_.min_rto : 2 * settings_.tick;
        set_timer(now, Timer::tail_probe,
                  std::min((2 * round_trip_.smoothed()) + slack, round_trip_.timeout()));
    }
}

bool Sender::timer_is_timeout() const {
    return timer_ == Timer::retransmission || (timer_ == Timer::tail_probe && board_.outstanding() == 1);
}

bool Sender::awaits_timeout(Time now) const {
    // A flow that is merely queued hears something within a few round trips.
    return timer_is_timeout() && board_.outstanding() > 0 &&
           now - heard_at_ > settings_.tick + (4 * round_trip_.smoothed());
}

bool Sender::expire(Time now) {
    if (now < deadline_) return false;
    const bool timed_out = timer_is_timeout();
    if (timer_ == Timer::reordering) {
        restart_timer(now);
        find_losses(now);
        adjust_window(now, 0);
        return false;
    }
    if (timer_ == Timer::retransmission) {
        cut_window(Phase::timed_out, phase_ == Phase::open ? control_->after_loss(window_) : threshold_);
        window_ = 1;
        board_.give_up_on_all();
        round_trip_.back_off();
    } else {
        probe_due_ = probed_ = true;
    }
    set_timer(now, Timer::retransmission, round_trip_.timeout());
    return timed_out;
}

}  // namespace iommusim::host::tcp
