#include "host/driver/rx_queue.h"

namespace iommusim::host {
namespace {

using trace::Op;

const config::Name buffer_source{"driver.buffers", "fresh", BufferSources::names, "Where Rx pages come from"};

}  // namespace

RxQueue::RxQueue(const config::Config& config, Kernel& kernel, Core& core, const Geometry& geometry,
                 std::uint32_t ring)
    : kernel_(kernel),
      core_(core),
      geometry_(geometry),
      port_(kernel, core, ring),
      buffers_(BufferSources::create(config[buffer_source], config, kernel)) {}

void RxQueue::create() {
    const bool scatters = geometry_.largest_frame() > geometry_.descriptor_pages * page_bytes;
    port_.create({.size = geometry_.rx_descriptor_size,
                  .unit = geometry_.stride,
                  .flags = scatters ? trace::flag::scatter : 0},
                 geometry_.rx_descriptors, geometry_.rx_completions * geometry_.completion_size);
}

bool RxQueue::arrive(const Frame& frame) {
    const bool admitted =
        kernel_.timeline.emit({.op = Op::packet, .ring = port_.id(), .size = frame.size}) == 0;
    if (admitted) frames_.push(frame);
    return admitted;
}

Task RxQueue::poll(std::uint64_t budget, Stack& stack, Channel& channel) {
    for (std::uint64_t left = port_.begin_poll(budget); left > 0; --left) {
        const trace::Completion completion = port_.take_completion();
        hand_over_pages(completion);
        if (completion.ends_frame) co_await stack.received(channel, frames_.take());
        if (!completion.ends_descriptor) continue;

        used_up_.clear();
        while (used_up_.size() < geometry_.descriptor_pages) used_up_.push_back(pages_.take());
        handed_ = 0;
        co_await buffers_->release(core_, used_up_);
    }
}

void RxQueue::hand_over_pages(const trace::Completion& completion) {
    if (!kernel_.dma.translates()) return;
    // A page that the device is still filling stays its own.
    for (; handed_ < completion.consumed / page_bytes; ++handed_) {
        kernel_.timeline.emit(
            {.op = Op::hand, .iova = pages_[pages_.head() + handed_].iova, .size = page_bytes});
    }
}

Task RxQueue::refill() {
    const std::uint64_t per_descriptor = geometry_.descriptor_pages;
    const std::uint64_t full = (geometry_.rx_descriptors - 1) * per_descriptor;
    if (full - pages_.size() < geometry_.refill_batch * per_descriptor) co_return;

    while (pages_.size() < full) {
        const iova::Client client{.ring = port_.id(),
                                  .direction = iova::Direction::from_device,
                                  .descriptor = pages_.tail() / per_descriptor,
                                  .descriptor_pages = per_descriptor};
        const BufferSource::Acquired buffer = buffers_->acquire(core_, client);
        pages_.push(buffer.page);
        ++counts_.posted_pages;
        counts_.recycled_pages += buffer.recycled ? 1 : 0;
        const bool more = pages_.tail() % per_descriptor != 0;
        kernel_.timeline.emit({.op = Op::post,
                               .ring = port_.id(),
                               .iova = buffer.page.iova,
                               .size = page_bytes,
                               .flags = more ? trace::flag::more : 0});
        co_await core_.catch_up();
    }
    port_.ring_doorbell();
}

}  // namespace iommusim::host
