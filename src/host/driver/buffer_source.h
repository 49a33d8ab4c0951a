#pragma once

#include <span>

#include "host/driver/geometry.h"
#include "host/kernel.h"

namespace iommusim::host {

/// Where one Rx ring's pages come from, and where they go when the device has filled them.
class BufferSource {
public:
    struct Acquired {
        Mapping page;
        /// Whether it was still mapped from an earlier use.
        bool recycled = false;
    };

    virtual ~BufferSource() = default;

    /// What the device may write of each buffer.
    virtual Bytes buffer_size() const { return page_bytes; }
    virtual Acquired acquire(Core& core, const iova::Client& client) = 0;
    /// The pages of one descriptor.
    virtual Task release(Core& core, std::span<const Mapping> pages) = 0;
    /// The ring is closed, and has released all its pages.
    virtual Task close(Core& /*core*/) { co_return; }
};

using BufferSources = Registry<BufferSource, const config::Config&, Kernel&, const Geometry&>;

/// The key `driver.buffers`.
extern const config::Name buffer_source;

}  // namespace iommusim::host
