#pragma once

#include "iommusim/config/config.h"

namespace iommusim::host {

/// What it costs to touch a page again after `copied` bytes have gone through the core's caches.
class ColdCost {
public:
    explicit ColdCost(const config::Config& config);

    /// A page of an application's buffer, which is slow once it has left the core's own cache.
    double of_buffer(Bytes copied) const { return cycles(copied, own_cache_); }
    /// The kernel's records of a page, which are slow once they have left the shared cache too.
    double of_records(Bytes copied) const { return cycles(copied, own_cache_ + shared_cache_); }

private:
    double cycles(Bytes copied, Bytes cache) const;

    double page_cycles_;
    Bytes own_cache_;
    Bytes shared_cache_;
};

}  // namespace iommusim::host
