#pragma once

#include <cstdint>

#include "host/kernel.h"

namespace iommusim::host {

/// What the driver does with any ring, Rx or Tx: create it, ring its doorbell and read its completions.
class RingPort {
public:
    RingPort(Kernel& kernel, Core& core, std::uint32_t id) : kernel_(kernel), core_(core), id_(id) {}

    std::uint32_t id() const { return id_; }

    /// Maps the two queues, page by page as the driver does, and defines the ring.
    void create(trace::Operation definition, std::uint64_t descriptors, Bytes completion_queue_size);
    void ring_doorbell();

    void completed(const trace::Completion& completion) { completions_.push(completion); }
    bool has_completions() const { return !completions_.empty(); }
    /// Returns how many completions this poll will take, and puts on record that it has seen them.
    std::uint64_t begin_poll(std::uint64_t budget);
    trace::Completion take_completion() { return completions_.take(); }

private:
    void add_queue_memory(Bytes size, trace::Flags flags);

    Kernel& kernel_;
    Core& core_;
    std::uint32_t id_;
    Fifo<trace::Completion> completions_;
};

}  // namespace iommusim::host
