#pragma once

#include "host/driver/geometry.h"
#include "host/driver/ring_port.h"
#include "host/driver/stack.h"

namespace iommusim::host {

/// The driver's side of a Tx ring. Each frame is one descriptor with a mapping of its own.
class TxQueue {
public:
    TxQueue(Kernel& kernel, Core& core, const Geometry& geometry, std::uint32_t ring)
        : kernel_(kernel),
          core_(core),
          geometry_(geometry),
          port_(kernel, core, ring),
          room_waiters_(kernel.timeline) {}

    RingPort& port() { return port_; }

    void create();
    std::uint64_t room() const { return geometry_.tx_descriptors - 1 - in_flight_.size(); }
    /// Ends after a poll that freed descriptors.
    WaitQueue::Wait more_room() { return room_waiters_.wait(); }

    /// Maps and posts a frame, for which there must be room. The device learns of it by the port's doorbell.
    Task post(Frame frame);
    /// Unmaps up to `budget` frames that have been sent.
    Task poll(std::uint64_t budget, Stack& stack, Channel& channel);

private:
    struct InFlight {
        Frame frame;
        Mapping mapping;
    };

    Kernel& kernel_;
    Core& core_;
    const Geometry& geometry_;
    RingPort port_;
    Fifo<InFlight> in_flight_;
    WaitQueue room_waiters_;
};

}  // namespace iommusim::host
