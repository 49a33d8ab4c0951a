#pragma once

#include <span>
#include <vector>

#include "base/fifo.h"
#include "host/net/packet.h"
#include "host/tcp/settings.h"

namespace iommusim::host::tcp {

/// The receiving half of a socket, without any cost in time. It holds each frame's pages until the
/// application has read it, which for a frame beyond a gap is after the retransmission. It also decides when
/// to acknowledge.
class Receiver {
public:
    explicit Receiver(const Settings& settings);

    /// Consecutive segments that GRO has merged. They are acknowledged as one.
    void receive(Time now, std::span<Frame> frames);
    Bytes readable() const { return in_order_bytes_ - read_bytes_; }
    void read(Time now, Bytes bytes);

    /// When an ACK must go, if no data carries it first; `never` if none is owed.
    Time ack_due() const { return ack_due_; }
    /// For a packet that is about to go.
    Acknowledgement acknowledge();

private:
    struct Held {
        /// 0 for a gap.
        Bytes size = 0;
        HeldPages pages;
    };

    Bytes window() const;
    void owe_ack(Time due) { ack_due_ = std::min(ack_due_, due); }
    bool store(Frame& frame);
    void note_beyond_gap(SegmentRange range);
    void acknowledge_duplicate(Time now);

    const Settings& settings_;
    /// From the first unread segment to the last received.
    Fifo<Held> queue_;
    std::uint64_t next_ = 0;
    /// The one that changed last is last.
    std::vector<SegmentRange> beyond_gap_;
    Bytes in_order_bytes_ = 0;
    Bytes read_bytes_ = 0;
    Bytes read_of_first_ = 0;
    Bytes memory_ = 0;

    Bytes window_edge_;
    Bytes advertised_;
    Bytes acknowledged_bytes_ = 0;
    Time ack_due_ = never;
    Time received_at_ = never;
    std::uint32_t quick_acks_ = 0;
    /// Since `next_` moved, and since the last ACK.
    std::uint32_t duplicates_ = 0;
    std::uint32_t duplicates_held_ = 0;
    bool marked_ = false;
};

}  // namespace iommusim::host::tcp
