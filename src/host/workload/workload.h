#pragma once

#include "host/kernel.h"
#include "iommusim/base/registry.h"

namespace iommusim::host {

/// The traffic, with whatever driver it needs.
class Workload {
public:
    virtual ~Workload() = default;

    /// The prologue, which takes no time: sets the device up, and spawns the tasks that make the traffic.
    virtual Task set_up() = 0;
    virtual void notify(const trace::Notice& notice) = 0;

    virtual void begin_window() {}
    virtual void report(const report::Window& /*window*/, report::Metrics& /*metrics*/) {}
};

using Workloads = Registry<Workload, const config::Config&, Kernel&>;

/// The keys that every workload has.
struct Load {
    explicit Load(const config::Config& config);

    /// The least time between two sends of `bytes`, by each of `senders` that share the load.
    Time interval(Bytes bytes, std::uint64_t senders = 1) const {
        return offered ? offered->time_for(bytes * senders) : Time{};
    }

    void report(report::Metrics& metrics) const;

    bool device_writes = false;
    bool device_reads = false;
    std::optional<BitRate> offered;
};

}  // namespace iommusim::host
