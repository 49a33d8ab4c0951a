#include "host/tcp/receiver.h"

namespace iommusim::host::tcp {
namespace {

// Linux's.
constexpr std::uint32_t quick_acks_after_pause = 16;
constexpr std::uint32_t prompt_duplicates = 3;
constexpr std::uint32_t most_duplicates_held = 44;
constexpr std::size_t gaps_that_release = 3;

/// The buffer is charged for the strides that a frame takes.
Bytes memory_for(Bytes payload) {
    return round_up(payload + all_headers, 256);
}

}  // namespace

Receiver::Receiver(const Settings& settings)
    : settings_(settings), window_edge_(settings.receive_buffer / 2), advertised_(window_edge_) {}

Bytes Receiver::window() const {
    const Bytes window = (settings_.receive_buffer - std::min(memory_, settings_.receive_buffer)) / 2;
    return window < std::max(settings_.segment, settings_.receive_buffer / 32) ? 0 : window;
}

bool Receiver::store(Frame& frame) {
    const std::uint64_t number = frame.packet.segments.first;
    while (queue_.tail() <= number) queue_.push({});
    if (number < next_ || queue_[number].size > 0) return false;
    queue_[number] = {frame.packet.payload, std::move(frame.pages)};
    memory_ += memory_for(frame.packet.payload);
    return true;
}

void Receiver::receive(Time now, std::span<Frame> frames) {
    if (received_at_ == never || now - received_at_ > settings_.min_rto) quick_acks_ = quick_acks_after_pause;
    received_at_ = now;
    const bool had_gap = !beyond_gap_.empty();
    const bool mark_changed =
        std::exchange(marked_, frames.front().packet.marked) != frames.front().packet.marked;
    bool all_new = true;
    for (Frame& frame : frames) all_new = store(frame) && all_new;
    if (mark_changed || !all_new || quick_acks_ > 0) owe_ack(now);

    const SegmentRange range{frames.front().packet.segments.first, frames.back().packet.segments.end};
    if (range.first > next_) {
        note_beyond_gap(range);
        acknowledge_duplicate(now);
        return;
    }
    for (; next_ < queue_.tail() && queue_[next_].size > 0; ++next_) in_order_bytes_ += queue_[next_].size;
    std::erase_if(beyond_gap_, [&](SegmentRange each) { return each.end <= next_; });
    duplicates_ = 0;
    // An ACK that would shrink the window waits for the application to read.
    const bool two_segments = in_order_bytes_ - acknowledged_bytes_ > settings_.segment;
    owe_ack(had_gap || (two_segments && window() >= advertised_) ? now : now + settings_.ack_delay);
}

void Receiver::note_beyond_gap(SegmentRange range) {
    const std::size_t gaps = beyond_gap_.size();
    std::erase_if(beyond_gap_, [&](SegmentRange each) {
        if (each.end < range.first || range.end < each.first) return false;
        range = {std::min(each.first, range.first), std::max(each.end, range.end)};
        return true;
    });
    beyond_gap_.push_back(range);
    // An ACK has room for only so many ranges, so the sender must hear of each before it is pushed out.
    if (beyond_gap_.size() > gaps && beyond_gap_.size() >= gaps_that_release)
        duplicates_held_ = most_duplicates_held;
}

void Receiver::acknowledge_duplicate(Time now) {
    const bool prompt = ++duplicates_ <= prompt_duplicates || duplicates_held_++ >= most_duplicates_held;
    owe_ack(prompt ? now : now + settings_.sack_delay);
}

void Receiver::read(Time now, Bytes bytes) {
    read_bytes_ += bytes;
    read_of_first_ += bytes;
    while (queue_.head() < next_ && read_of_first_ >= queue_.front().size) {
        const Held held = queue_.take();
        read_of_first_ -= held.size;
        memory_ -= memory_for(held.size);
    }
    const Bytes open = window_edge_ - std::min(window_edge_, in_order_bytes_);
    const bool window_doubles = window() > 0 && window() >= 2 * open;
    if (in_order_bytes_ - acknowledged_bytes_ > settings_.segment || window_doubles) owe_ack(now);
}

Acknowledgement Receiver::acknowledge() {
    window_edge_ = std::max(window_edge_, in_order_bytes_ + window());
    advertised_ = window_edge_ - in_order_bytes_;
    acknowledged_bytes_ = in_order_bytes_;
    if (std::exchange(ack_due_, never) != never && quick_acks_ > 0) --quick_acks_;
    duplicates_held_ = 0;

    Acknowledgement acknowledgement{.next = next_, .window_edge = window_edge_, .echo = marked_};
    std::copy_n(beyond_gap_.rbegin(), std::min(beyond_gap_.size(), acknowledgement.selective.size()),
                acknowledgement.selective.begin());
    return acknowledgement;
}

}  // namespace iommusim::host::tcp
