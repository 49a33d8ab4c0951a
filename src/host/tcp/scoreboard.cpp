#include "host/tcp/scoreboard.h"

namespace iommusim::host::tcp {

void Scoreboard::launch(Time now, std::uint64_t number) {
    Segment& segment = segments_[number];
    segment.state = State::in_flight;
    segment.sent = now;
    segment.transmission = transmissions_.tail();
    transmissions_.push(number);
    ++in_flight_;
}

Packet Scoreboard::send_new(Time now, Bytes payload, Bytes segment) {
    const Packet packet{.segments = {tail(), tail() + divide_up(payload, segment)},
                        .offset = sent_bytes_,
                        .payload = payload};
    for (const Bytes end = sent_bytes_ + payload; sent_bytes_ < end; sent_bytes_ += segments_.back().size) {
        segments_.push({sent_bytes_, std::min(segment, end - sent_bytes_)});
        launch(now, tail() - 1);
    }
    return packet;
}

Packet Scoreboard::resend_lost(Time now, std::uint64_t most, Bytes segment) {
    std::uint64_t& next = lost_from_ = std::max(lost_from_, head());
    while (segments_[next].state != State::lost) ++next;
    Packet packet{.segments = {next, next}, .offset = segments_[next].offset, .retransmitted = true};
    // Only a packet's last segment may be short.
    while (packet.segments.count() < most && next < tail() && segments_[next].state == State::lost &&
           packet.payload % segment == 0) {
        packet.payload += segments_[next].size;
        segments_[next].retransmitted = true;
        launch(now, next);
        --lost_;
        packet.segments.end = ++next;
    }
    return packet;
}

void Scoreboard::deliver(Time now, Segment& segment, Delivery& delivery) {
    if (segment.state == State::delivered) return;
    --(segment.state == State::lost ? lost_ : in_flight_);
    segment.state = State::delivered;
    ++delivery.segments;
    const Time round_trip = now - segment.sent;
    // So soon after a retransmission, it is the first copy that has arrived.
    if (segment.transmission < arrived_ || (segment.retransmitted && round_trip < shortest_round_trip_))
        return;
    arrived_ = segment.transmission;
    delivery.round_trip = round_trip_ = round_trip;
    shortest_round_trip_ = std::min(shortest_round_trip_, round_trip);
}

Scoreboard::Delivery Scoreboard::acknowledge(Time now, const Acknowledgement& acknowledgement) {
    Delivery delivery;
    for (; head() < acknowledgement.next; segments_.pop()) deliver(now, segments_.front(), delivery);
    for (const SegmentRange range : acknowledgement.selective) {
        for (std::uint64_t number = std::max(range.first, head()); number < range.end; ++number)
            deliver(now, segments_[number], delivery);
    }
    return delivery;
}

Time Scoreboard::find_losses(Time now, Time patience) {
    for (; transmissions_.head() < arrived_; transmissions_.pop()) {
        const std::uint64_t number = transmissions_.front();
        if (number < head()) continue;
        const Segment& segment = segments_[number];
        if (segment.state != State::in_flight || segment.transmission != transmissions_.head()) continue;
        if (const Time due = segment.sent + round_trip_ + patience; due > now) return due;
        give_up_on(number);
    }
    return never;
}

void Scoreboard::give_up_on(std::uint64_t number) {
    if (segments_[number].state != State::in_flight) return;
    segments_[number].state = State::lost;
    --in_flight_;
    ++lost_;
    lost_from_ = std::min(lost_from_, number);
}

void Scoreboard::give_up_on_all() {
    for (std::uint64_t number = head(); number < tail(); ++number) give_up_on(number);
}

void Scoreboard::give_up_on_last() {
    std::uint64_t last = tail() - 1;
    while (segments_[last].state == State::delivered) --last;
    give_up_on(last);
}

}  // namespace iommusim::host::tcp
