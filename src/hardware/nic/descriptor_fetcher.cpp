#include "hardware/nic/descriptor_fetcher.h"

#include <utility>

namespace iommusim::hardware {

DescriptorFetcher::DescriptorFetcher(Agenda& agenda, Clock clock, Time doorbell_latency,
                                     sc_core::sc_port<DmaTarget>& dma,
                                     std::function<void(device::Ring&)> on_fetched)
    : agenda_(agenda),
      clock_(clock),
      doorbell_latency_(doorbell_latency),
      dma_(dma),
      on_fetched_(std::move(on_fetched)),
      alarm_(agenda, Phase::device, [this] { start_fetches(); }) {}

void DescriptorFetcher::ring_doorbell(device::Ring& ring, bool untimed) {
    const std::uint64_t descriptors = ring.publish();
    if (descriptors == 0) return;
    if (untimed) {
        ring.descriptor_memory().skip(descriptors * ring.descriptor_size());
        add_fetched(ring, descriptors);
        return;
    }
    fetches_.push({&ring, descriptors, clock_.edge_after(agenda_.now() + doorbell_latency_)});
    alarm_.set_no_later(fetches_.back().start);
}

void DescriptorFetcher::start_fetches() {
    for (; started_ < fetches_.tail() && fetches_[started_].start <= agenda_.now(); ++started_) {
        Fetch& fetch = fetches_[started_];
        for (Bytes left = fetch.descriptors * fetch.ring->descriptor_size(); left > 0; ++fetch.reads_left) {
            const device::Extent extent = fetch.ring->descriptor_memory().advance(left);
            left -= extent.size;
            dma_->submit({.iova = extent.iova,
                          .size = extent.size,
                          .kind = DmaKind::descriptor,
                          .when_done = this,
                          .cookie = started_});
        }
    }
    if (started_ < fetches_.tail()) alarm_.set(fetches_[started_].start);
}

void DescriptorFetcher::transfer_done(std::uint64_t cookie, bool /*faulted*/) {
    --fetches_[cookie].reads_left;
    while (fetches_.head() < started_ && fetches_.front().reads_left == 0) {
        const Fetch fetch = fetches_.take();
        add_fetched(*fetch.ring, fetch.descriptors);
    }
}

void DescriptorFetcher::add_fetched(device::Ring& ring, std::uint64_t descriptors) {
    if (ring.id() >= fetched_.size()) fetched_.resize(ring.id() + 1);
    fetched_[ring.id()] += descriptors;
    on_fetched_(ring);
}

}  // namespace iommusim::hardware
