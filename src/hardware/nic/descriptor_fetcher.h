#pragma once

#include <functional>
#include <vector>

#include "device/ring.h"
#include "hardware/pcie/dma_engine.h"

namespace iommusim::hardware {

/// Reads the descriptors that a doorbell publishes, as soon as the doorbell has crossed the link.
class DescriptorFetcher final : public TransferListener {
public:
    /// `on_fetched` is called whenever a ring has more descriptors that can be used.
    DescriptorFetcher(Agenda& agenda, Clock clock, Time doorbell_latency, sc_core::sc_port<DmaTarget>& dma,
                      std::function<void(device::Ring&)> on_fetched);

    /// An untimed doorbell's descriptors are in the device at once.
    void ring_doorbell(device::Ring& ring, bool untimed);
    /// How many of the ring's descriptors the device has.
    std::uint64_t fetched(const device::Ring& ring) const {
        return ring.id() < fetched_.size() ? fetched_[ring.id()] : 0;
    }

private:
    struct Fetch {
        device::Ring* ring = nullptr;
        std::uint64_t descriptors = 0;
        Time start{};
        std::uint64_t reads_left = 0;
    };

    void start_fetches();
    void transfer_done(std::uint64_t cookie, bool faulted) override;
    void add_fetched(device::Ring& ring, std::uint64_t descriptors);

    Agenda& agenda_;
    Clock clock_;
    Time doorbell_latency_;
    sc_core::sc_port<DmaTarget>& dma_;
    std::function<void(device::Ring&)> on_fetched_;
    Fifo<Fetch> fetches_;
    /// The serial number of the first fetch that has not started.
    std::uint64_t started_ = 0;
    /// By ring.
    std::vector<std::uint64_t> fetched_;
    Alarm alarm_;
};

}  // namespace iommusim::hardware
