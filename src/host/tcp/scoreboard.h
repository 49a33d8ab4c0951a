#pragma once

#include <optional>

#include "base/fifo.h"
#include "host/net/packet.h"

namespace iommusim::host::tcp {

/// What a sender knows of its unacknowledged segments. As in RACK, one is lost once a segment that was sent
/// later has arrived, so a lost retransmission is found too.
class Scoreboard {
public:
    struct Delivery {
        std::uint64_t segments = 0;
        /// Of the most recently sent of them.
        std::optional<Time> round_trip;
    };

    /// The first segment that is not acknowledged, and the first that was never sent.
    std::uint64_t head() const { return segments_.head(); }
    std::uint64_t tail() const { return segments_.tail(); }
    std::uint64_t outstanding() const { return segments_.size(); }
    std::uint64_t in_flight() const { return in_flight_; }
    std::uint64_t lost() const { return lost_; }
    std::uint64_t selectively_acknowledged() const { return outstanding() - in_flight_ - lost_; }
    Bytes sent_bytes() const { return sent_bytes_; }
    Bytes acknowledged_bytes() const { return segments_.empty() ? sent_bytes_ : segments_.front().offset; }

    Packet send_new(Time now, Bytes payload, Bytes segment);
    /// The first run of up to `most` lost segments. There must be one.
    Packet resend_lost(Time now, std::uint64_t most, Bytes segment);
    Delivery acknowledge(Time now, const Acknowledgement& acknowledgement);

    /// Gives up on the segments that were overtaken and are later than `patience` allows. Returns when the
    /// next one will be, or `never`.
    Time find_losses(Time now, Time patience);
    void give_up_on_all();
    /// The last that has not arrived. There must be one.
    void give_up_on_last();

private:
    enum class State : std::uint8_t { in_flight, lost, delivered };
    struct Segment {
        Bytes offset = 0;
        Bytes size = 0;
        State state = State::lost;
        bool retransmitted = false;
        Time sent{};
        /// Its serial number in `transmissions_`.
        std::uint64_t transmission = 0;
    };

    void launch(Time now, std::uint64_t number);
    void deliver(Time now, Segment& segment, Delivery& delivery);
    void give_up_on(std::uint64_t number);

    Fifo<Segment> segments_;
    /// Segments' numbers, in the order in which they were sent or sent again.
    Fifo<std::uint64_t> transmissions_;
    std::uint64_t in_flight_ = 0;
    std::uint64_t lost_ = 0;
    /// No segment before this one is lost.
    std::uint64_t lost_from_ = 0;
    Bytes sent_bytes_ = 0;

    /// The latest transmission that has arrived, and its round trip.
    std::uint64_t arrived_ = 0;
    Time round_trip_{};
    Time shortest_round_trip_ = never;
};

}  // namespace iommusim::host::tcp
