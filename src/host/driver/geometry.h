#pragma once

#include <cstdint>

#include "iommusim/config/config.h"

namespace iommusim::host {

/// The sizes of a channel's rings. Multi-page descriptors follow mlx5's striding receive queue.
struct Geometry {
    Geometry(const config::Config& config, std::uint32_t channels);

    /// An MTU-sized packet with its Ethernet header.
    Bytes largest_frame() const { return mtu + ethernet_header; }

    static constexpr Bytes ethernet_header = 14;
    static constexpr Bytes tx_descriptor_size = 64;

    Bytes mtu;
    Bytes completion_size;
    std::uint64_t tx_descriptors;

    std::uint64_t descriptor_pages;
    /// The ring's length, of which one is never posted.
    std::uint64_t rx_descriptors;
    Bytes rx_descriptor_size = 16;
    /// 0 gives each packet a descriptor of its own.
    Bytes stride = 0;
    std::uint64_t rx_completions;
    std::uint64_t refill_batch;
};

}  // namespace iommusim::host
