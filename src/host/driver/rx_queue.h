#pragma once

#include <memory>
#include <vector>

#include "host/driver/buffer_source.h"
#include "host/driver/geometry.h"
#include "host/driver/ring_port.h"
#include "host/driver/stack.h"

namespace iommusim::host {

/// The driver's side of an Rx ring.
class RxQueue {
public:
    struct Counts {
        std::uint64_t posted_pages = 0;
        std::uint64_t recycled_pages = 0;
    };

    RxQueue(const config::Config& config, Kernel& kernel, Core& core, const Geometry& geometry,
            std::uint32_t ring);

    RingPort& port() { return port_; }
    Counts& counts() { return counts_; }

    void create();
    /// A frame has come off the wire. Returns false if the NIC dropped it.
    bool arrive(const Frame& frame);
    /// Passes up to `budget` completions up the stack, and releases each descriptor that is used up.
    Task poll(std::uint64_t budget, Stack& stack, Channel& channel);
    Task refill();

private:
    void hand_over_pages(const trace::Completion& completion);

    Kernel& kernel_;
    Core& core_;
    const Geometry& geometry_;
    RingPort port_;
    std::unique_ptr<BufferSource> buffers_;

    /// The pages of the posted descriptors; the serial number divided by a descriptor's pages is its number.
    Fifo<Mapping> pages_;
    /// How many of the oldest descriptor's pages the stack has.
    std::uint64_t handed_ = 0;
    std::vector<Mapping> used_up_;
    Fifo<Frame> frames_;
    Counts counts_;
};

}  // namespace iommusim::host
