#pragma once

#include <cstdint>

#include "host/runtime/task.h"
#include "iommusim/base/units.h"

namespace iommusim::host {

class Channel;

struct Frame {
    /// On the wire, without its framing.
    Bytes size = 0;
    /// The application's bytes in it; 0 for an ACK.
    Bytes payload = 0;
    std::uint32_t flow = 0;
};

/// What sits above the driver. It is called on the channel's core, during a poll.
class Stack {
public:
    virtual Task received(Channel& channel, Frame frame) = 0;
    virtual void sent(Channel& channel, const Frame& frame) = 0;

protected:
    ~Stack() = default;
};

}  // namespace iommusim::host
