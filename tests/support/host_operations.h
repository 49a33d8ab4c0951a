#pragma once

#include <vector>

#include "sim/aged_host.h"
#include "tests/support/helpers.h"
#include "trace/recorder.h"

namespace iommusim::test {

using Operations = std::vector<trace::Operation>;

/// What the host model sends through the seam, on the functional hardware.
inline Operations operations_of(const Keys& keys) {
    struct Collector final : trace::Sink {
        void write(const trace::Operation& operation) override { operations.push_back(operation); }
        void finish(const std::vector<std::string>& /*notes*/) override {}

        Operations operations;
    };

    constexpr Time invalidation_time = std::chrono::nanoseconds{700};
    const config::Config config = configure(
        {"platform=custom", "run.warmup=0", "run.duration=3ms", "workload.cores=2", "nic.link_rate=25Gbps"},
        keys);
    sim::AgedHost host(config, invalidation_time);
    sim::FunctionalHardware hardware(config, invalidation_time);
    Collector collector;
    trace::Recorder recorder(hardware, collector);
    while (hardware.step(host, recorder)) {
    }
    return collector.operations;
}

template <class Wanted>
Operations only(Operations operations, const Wanted& wanted) {
    std::erase_if(operations, [&](const trace::Operation& operation) { return !wanted(operation); });
    return operations;
}

inline Operations only(const Operations& operations, trace::Op op) {
    return only(operations, [&](const trace::Operation& operation) { return operation.op == op; });
}

}  // namespace iommusim::test
