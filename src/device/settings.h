#pragma once

#include "iommusim/config/config.h"

/// What both sides of the seam must know about the device.
namespace iommusim::device {

/// An Ethernet link, in one direction.
struct Wire {
    explicit Wire(const config::Config& config);

    Time time_for(Bytes frame) const { return rate.time_for(frame + framing); }

    BitRate rate;
    Bytes framing;
};

extern const config::Size completion_size;
extern const config::Count queue_depth;

}  // namespace iommusim::device
