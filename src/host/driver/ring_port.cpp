#include "host/driver/ring_port.h"

#include <algorithm>

namespace iommusim::host {

using trace::Op;

void RingPort::create(trace::Operation definition, std::uint64_t descriptors, Bytes completion_queue_size) {
    definition.op = Op::ring;
    definition.ring = id_;
    kernel_.timeline.emit(definition);
    add_queue_memory(descriptors * definition.size, 0);
    add_queue_memory(completion_queue_size, trace::flag::completions);
}

void RingPort::add_queue_memory(Bytes size, trace::Flags flags) {
    for (Bytes offset = 0; offset < size; offset += page_bytes) {
        const Mapping page = kernel_.dma.map(core_, kernel_.memory.allocate(page_bytes), page_bytes);
        kernel_.timeline.emit({.op = Op::area,
                               .ring = id_,
                               .iova = page.iova,
                               .size = std::min(page_bytes, size - offset),
                               .flags = flags});
    }
}

void RingPort::ring_doorbell() {
    kernel_.timeline.emit(
        {.op = Op::doorbell, .ring = id_, .flags = kernel_.timeline.untimed() ? trace::flag::untimed : 0});
}

std::uint64_t RingPort::begin_poll(std::uint64_t budget) {
    const std::uint64_t count = std::min(budget, completions_.size());
    if (count > 0)
        kernel_.timeline.emit({.op = Op::await_ring, .ring = id_, .count = completions_.head() + count});
    return count;
}

}  // namespace iommusim::host
