#include "report/verdict.h"

#include <algorithm>

#include <fmt/core.h>

namespace iommusim::report {

const Metric bottleneck{
    Section::result,
    "bottleneck",
    "",
    "What limits throughput: wire, pcie, translation, memory, cpu, device or offered-load",
    {.headline = true}};
const Metric bottleneck_reason{Section::result, "bottleneck_reason", "", "The same, as a sentence"};

namespace {

/// A resource that is busy for this share of the time, in percent, counts as full.
constexpr double saturated = 95;

struct Verdict {
    std::string name;
    std::string reason;
};

class Judge {
public:
    explicit Judge(const Metrics& metrics) : metrics_(metrics) {}

    /// Follows the path from the wire to the software, and stops at the first full resource.
    Verdict decide() const {
        const double wire = std::max(at("wire_rx_percent"), at("wire_tx_percent"));
        const bool keeps_up = at("drop_percent") < 0.1 && at("rx_buffer_percent") < 50;
        if (keeps_up && wire >= 99) {
            return {"wire",
                    fmt::format("The wire is the limit: it is {:.0f}% busy, and the host keeps up.", wire)};
        }
        if (at("memory_busy_percent") >= saturated)
            return {"memory", "Memory is the limit: its bandwidth is used up."};
        const double link = std::max(at("engine_sending_percent"), at("pcie_downstream_percent"));
        if (link >= saturated) return full_link(link);
        if (at("engine_idle_percent") <= 100 - saturated) {
            const bool writes = at("engine_write_stall_percent") >= at("engine_read_stall_percent");
            return stalled_engine(writes ? "write" : "read");
        }
        return starved_engine(keeps_up, wire);
    }

private:
    double at(const std::string& name) const { return metrics_.number(name).value_or(0); }

    static Verdict full_link(double busy) {
        return {"pcie", fmt::format("The PCIe link is the limit: it is sending {:.0f}% of the time.", busy)};
    }

    /// By Little's law the rate is the credits divided by how long each is held, so blame the hold.
    Verdict stalled_engine(const std::string& kind) const {
        const double stalled = at("engine_" + kind + "_stall_percent");
        const double link = at(kind + "_hold_link_ns");
        const double translation = at(kind + "_hold_translation_ns");
        const double memory = at(kind + "_hold_memory_ns");
        const double buffer = at(kind + "_hold_buffer_ns");
        const double total = link + buffer + translation + memory;
        // If TLPs queue for the root complex's buffer, its lines are what is scarce, and the link holds none.
        const double link_share = at(kind + "_buffer_percent") >= saturated ? 0 : link;
        const auto reason = [&](std::string_view culprit, double share, std::string_view where) {
            return fmt::format(
                "{} is the limit: the DMA engine waits for {} {:.0f}% of the time, and a {} spends {:.0f} ns "
                "of its {:.0f} ns round trip {}.",
                culprit, kind == "write" ? "credits" : "read tags or credits", stalled, kind, share, total,
                where);
        };
        const bool explains_the_stall = 100 * translation >= stalled * (link_share + translation + memory);
        if (translation > 0 && (explains_the_stall || translation >= std::max(link_share, memory))) {
            return {"translation", reason("Translation", translation, "waiting for the IOMMU")};
        }
        if (memory > link_share) return {"memory", reason("Memory latency", memory, "waiting for memory")};
        return {"pcie", reason("PCIe flow control", link, "on the link")};
    }

    /// The DMA engine has time to spare, so whatever feeds it is the limit.
    Verdict starved_engine(bool keeps_up, double wire) const {
        if (at("cpu_busiest_percent") >= saturated) {
            return {"cpu", fmt::format("The CPU is the limit: a core is {:.0f}% busy, and {:.0f}% of all CPU "
                                       "time goes on waiting for invalidations.",
                                       at("cpu_busiest_percent"), at("cpu_invalidation_wait_percent"))};
        }
        if (at("dma_queue_percent") >= saturated) {
            return {"device",
                    "The device is the limit: its queue of transfers is full while the link has room."};
        }
        if (at("replay_invalidation_wait_percent") >= 50) {
            return {"translation",
                    fmt::format("Invalidation is the limit: the trace is held up by it {:.0f}% of the time.",
                                at("replay_invalidation_wait_percent"))};
        }
        if (at("replay_dma_wait_percent") + at("replay_invalidation_wait_percent") >= saturated) {
            return {"device", "The trace is the limit: it has too few DMAs in flight to fill the link."};
        }
        if (!keeps_up && at("ring_drop_percent") * 2 > at("drop_percent")) {
            return {"cpu", fmt::format("Software is the limit: it refills the Rx rings too late, and {:.1f}% "
                                       "of packets find theirs empty.",
                                       at("ring_drop_percent"))};
        }
        if (!keeps_up) {
            return {"device", fmt::format("The NIC is the limit: the link has room, but its input buffer is "
                                          "{:.0f}% full and {:.1f}% of packets are dropped.",
                                          at("rx_buffer_percent"), at("drop_percent"))};
        }
        if (wire >= saturated)
            return {"wire", fmt::format("The wire is the limit: it is {:.0f}% busy.", wire)};
        if (at("tx_buffer_full_percent") >= saturated) {
            return {
                "device",
                "The NIC is the limit: its output buffer is too small to read far enough ahead of the wire."};
        }
        return {"offered-load", "The offered load is the limit: nothing in the host is full."};
    }

    const Metrics& metrics_;
};

}  // namespace

void add_verdict(Metrics& metrics) {
    const Verdict verdict = Judge(metrics).decide();
    metrics.set(bottleneck, Value{verdict.name});
    metrics.set(bottleneck_reason, Value{verdict.reason});
}

}  // namespace iommusim::report
