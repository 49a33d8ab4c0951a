#pragma once

#include <memory>

#include "host/tcp/congestion_control.h"
#include "host/tcp/round_trip.h"
#include "host/tcp/scoreboard.h"
#include "host/tcp/settings.h"

namespace iommusim::host::tcp {

/// The sending half of a socket, without any cost in time: windows, recovery from loss, and their timers.
class Sender {
public:
    explicit Sender(const Settings& settings);

    Bytes room() const { return settings_.send_buffer - (written_ - board_.acknowledged_bytes()); }
    /// With `more`, a last segment that is not full waits for the next write.
    void write(Bytes bytes, bool more);
    /// The next packet that the windows allow. It lacks the flow and the acknowledgement.
    std::optional<Packet> next_packet(Time now);
    void acknowledged(Time now, const Acknowledgement& acknowledgement);

    Time deadline() const { return deadline_; }
    /// Acts on the deadline, if it has passed. Returns whether that was a retransmission timeout.
    bool expire(Time now);
    /// Whether it has stalled, with no timer but the retransmission timeout left to start it again.
    bool awaits_timeout(Time now) const;
    double window() const { return window_; }

private:
    /// In all but `open`, the window has been cut, and is not cut again until `recover_` is acknowledged.
    enum class Phase : std::uint8_t { open, marked, recovering, timed_out };
    enum class Timer : std::uint8_t { reordering, tail_probe, retransmission, window_probe };

    std::uint64_t allowance() const;
    Bytes sendable_bytes() const;
    std::optional<Packet> next_new(Time now);
    Packet next_probe(Time now);
    void find_losses(Time now);
    void cut_window(Phase phase, double threshold);
    void adjust_window(Time now, std::uint64_t delivered);
    void set_timer(Time now, Timer timer, Time delay);
    void restart_timer(Time now);
    bool timer_is_timeout() const;

    const Settings& settings_;
    std::unique_ptr<CongestionControl> control_;
    Scoreboard board_;
    RoundTrip round_trip_;

    Bytes written_ = 0;
    bool more_ = false;
    Bytes window_edge_;

    double window_ = 10;
    double threshold_;
    /// Whether the window, and not the application or the receiver, last stopped the sending.
    bool window_limits_ = false;
    std::uint64_t round_trip_end_ = 0;
    Phase phase_ = Phase::open;
    std::uint64_t recover_ = 0;
    /// A cut is spread over a round trip, in proportion to what is delivered.
    struct Cut {
        double window_before = 0;
        double delivered = 0;
        double sent = 0;
    } cut_;

    Timer timer_ = Timer::retransmission;
    Time deadline_ = never;
    Time heard_at_{};
    bool probe_due_ = false;
    bool probed_ = false;
};

}  // namespace iommusim::host::tcp
