#pragma once

#include <string>

#include "iommusim/config/config.h"

namespace iommusim::host::tcp {

/// What every socket of both hosts has in common.
struct Settings {
    explicit Settings(const config::Config& config);

    std::string congestion_control;
    Bytes segment;
    /// The most segments in one TSO packet, and in one GRO packet.
    std::uint64_t tso_segments;
    std::uint64_t gro_segments;
    Bytes send_buffer;
    Bytes receive_buffer;
    Time min_rto;
    Time ack_delay;
    Time sack_delay;
    /// The kernel's timers run only on these.
    Time tick;
};

}  // namespace iommusim::host::tcp
