#pragma once

#include "host/driver/rx_queue.h"
#include "host/driver/tx_queue.h"

namespace iommusim::host {

/// An Rx ring and a Tx ring with a core of their own, and the NAPI loop that serves them. Channel n has rings
/// 2n and 2n + 1.
class Channel {
public:
    Channel(const config::Config& config, Kernel& kernel, const Geometry& geometry, Stack& stack,
            std::uint32_t index);

    static std::uint32_t index_of_ring(std::uint32_t ring) { return ring / 2; }

    Core& core() { return core_; }
    RxQueue& rx() { return rx_; }
    TxQueue& tx() { return tx_; }

    /// Creates the rings, fills the Rx ring, and starts to poll.
    Task open();
    void completed(const trace::Completion& completion);

private:
    Task serve();
    Task poll();

    Timeline& timeline_;
    Core& core_;
    Stack& stack_;
    Time interrupt_delay_;
    std::uint32_t rx_budget_;
    std::uint32_t tx_budget_;
    RxQueue rx_;
    TxQueue tx_;
    WaitQueue interrupt_;
};

}  // namespace iommusim::host
