#include "host/driver/tx_queue.h"

namespace iommusim::host {

void TxQueue::create() {
    port_.create({.size = Geometry::tx_descriptor_size, .flags = trace::flag::tx}, geometry_.tx_descriptors,
                 geometry_.tx_descriptors * geometry_.completion_size);
}

Task TxQueue::post(Frame frame) {
    const iova::Client client{
        .ring = port_.id(), .direction = iova::Direction::to_device, .descriptor = in_flight_.tail()};
    const Mapping mapping = kernel_.dma.map(core_, kernel_.memory.allocate(frame.size), frame.size, client);
    in_flight_.push({frame, mapping});
    kernel_.timeline.emit({.op = trace::Op::post,
                           .ring = port_.id(),
                           .iova = mapping.iova,
                           .size = frame.size,
                           .flags = frame.payload == 0 ? trace::flag::ack : 0});
    co_await core_.catch_up();
}

Task TxQueue::poll(std::uint64_t budget, Stack& stack, Channel& channel) {
    const std::uint64_t count = port_.begin_poll(budget);
    for (std::uint64_t index = 0; index < count; ++index) {
        port_.take_completion();
        const InFlight sent = in_flight_.take();
        co_await kernel_.dma.unmap(core_, std::span(&sent.mapping, 1));
        kernel_.memory.free(sent.mapping.phys, sent.mapping.size);
        stack.sent(channel, sent.frame);
    }
    if (count > 0) room_waiters_.wake_one();
}

}  // namespace iommusim::host
