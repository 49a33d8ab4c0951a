#include <deque>
#include <map>

#include <fmt/core.h>

#include "base/quantity.h"
#include "trace/capture.h"
#include "trace/live_ranges.h"
#include "trace/stage.h"

namespace iommusim::trace {
namespace {

enum class Access : std::uint8_t { write, read };

const config::Enum<Access> access_kind{"replay.access",
                                       "write",
                                       {"write", "read"},
                                       "What the device is assumed to do to each mapping of a capture"};
const config::Size access_size{"replay.access_size",
                               "auto",
                               {"1", "1GiB"},
                               "How much of each mapping of a capture is accessed; auto is all of it"};
const config::Count access_lead{"replay.access_lead",
                                "32",
                                {"1", "4096"},
                                "How many unmaps ahead of its own a capture's access may start"};

constexpr std::uint64_t most_events_held = 65'536;
/// A task, a soft interrupt and a hard one.
constexpr std::size_t deepest_nesting = 3;

/// Holds events back in a delay line. When an unmap enters it, the accesses to its mappings are issued, or
/// wait for their maps to leave it. When the unmap leaves, it awaits them.
class AccessDeriver final : public Stage {
public:
    AccessDeriver(std::unique_ptr<Source> input, const config::Config& config)
        : Stage(std::move(input)),
          access_(config[access_kind]),
          size_(config.find(access_size)),
          lead_(config[access_lead]) {}

    std::vector<std::string> notes() const override {
        std::vector<std::string> notes{
            fmt::format(
                "A capture holds no device accesses. Assumed: the device {} {} each mapping once, at most {} "
                "unmaps before it is unmapped (replay.access, replay.access_size, replay.access_lead).",
                access_ == Access::write ? "writes" : "reads",
                size_ ? "the first " + format_size(*size_) + " bytes of" : "all of", lead_),
            "Throughput counts those bytes. Mappings are rounded up to pages, so the real traffic may have "
            "been much less.",
            "Buffers that a driver recycles while they are still mapped are invisible in a capture. With "
            "such a driver (mlx5, or any that uses page_pool) most of the traffic is missing here."};
        for (std::string& note : Stage::notes()) notes.push_back(std::move(note));
        if (live_.size() > 0)
            notes.push_back(
                fmt::format("Mappings that are never unmapped, and so get no access: {}.", live_.size()));
        return notes;
    }

private:
    struct Held {
        Placed event;
        /// For an unmap: how many transfers must be done first.
        std::uint64_t transfers = 0;
    };
    struct PlannedAccess {
        PageRange pages;
        std::uint64_t unmap_serial = 0;
    };
    /// A core that is waiting for its invalidation.
    struct Waiter {
        std::uint64_t core = 0;
        PageRange pages;
        std::uint64_t wait_number = 0;
    };

    bool produce() override {
        for (Placed event; unmaps_held_ < lead_ && held_.size() < most_events_held && pull(event);)
            hold(event);
        if (held_.empty()) {
            resume_first(waiters_.size());
            return false;
        }
        release();
        return true;
    }

    void add(const Operation& operation) { emit(operation, position_); }

    void hold(const Placed& event) {
        const std::uint64_t serial = held_.tail();
        held_.push({event});
        if (event.operation.op == Op::map) live_.add(event.operation.pages(), serial);
        if (event.operation.op != Op::unmap) return;
        ++unmaps_held_;
        for (const auto& [pages, map_serial] : live_.remove(event.operation.pages())) {
            if (event.operation.has(flag::assumed)) continue;
            if (map_serial < held_.head()) {
                issue({pages, serial});
            } else {
                planned_.emplace(map_serial, PlannedAccess{pages, serial});
            }
        }
    }

    void issue(const PlannedAccess& access) {
        add({.op = Op::dma,
             .iova = access.pages.address(),
             .size = std::min(access.pages.bytes(), size_.value_or(access.pages.bytes())),
             .flags = flag::assumed | (access_ == Access::read ? flag::read : 0)});
        held_[access.unmap_serial].transfers = ++transfers_;
    }

    void release() {
        const std::uint64_t serial = held_.head();
        const auto [event, transfers] = held_.take();
        const Operation& operation = event.operation;
        position_ = event.position;
        if (operation.op != Op::lost) resume_before(operation);
        if (transfers > 0) add({.op = Op::await_dma, .count = transfers});
        add(operation);

        if (operation.op == Op::unmap) --unmaps_held_;
        if (operation.has(flag::blocking)) start_unmap(operation);
        if (operation.op == Op::invalidate) {
            add({.op = Op::wait, .core = operation.core});
            waiters_.push_back({operation.core, invalidated_pages(operation), ++waits_});
        }
        for (auto access = planned_.begin(); access != planned_.end() && access->first == serial;
             access = planned_.erase(access)) {
            issue(access->second);
        }
    }

    /// A core waits as late as is safe, so that different cores' invalidations overlap as they did on the
    /// host.
    void resume_before(const Operation& operation) {
        const auto last = std::find_if(waiters_.rbegin(), waiters_.rend(), [&](const Waiter& waiter) {
            return waiter.core == operation.core ||
                   (operation.op == Op::map && waiter.pages.overlaps(operation.pages()));
        });
        resume_first(waiters_.rend() - last);
    }

    void resume_first(std::size_t count) {
        if (count > 0) add({.op = Op::await_wait, .count = waiters_[count - 1].wait_number});
        for (; count > 0; --count, waiters_.pop_front()) finish_unmaps(waiters_.front());
    }

    /// An interrupt may unmap in the middle of another unmap, so a core can have several under way.
    void start_unmap(const Operation& unmap) {
        std::vector<Operation>& nested = unfinished_unmaps_[unmap.core];
        if (nested.size() == deepest_nesting) {
            // Its invalidation is not in the capture.
            add_return(nested.front());
            nested.erase(nested.begin());
        }
        nested.push_back(unmap);
    }

    void finish_unmaps(const Waiter& waiter) {
        std::erase_if(unfinished_unmaps_[waiter.core], [&](const Operation& unmap) {
            const bool invalidated = waiter.pages.overlaps(unmap.pages());
            if (invalidated) add_return(unmap);
            return invalidated;
        });
    }

    void add_return(const Operation& unmap) {
        add({.op = Op::unmap_return, .core = unmap.core, .iova = unmap.iova, .size = unmap.size});
    }

    Access access_;
    std::optional<Bytes> size_;
    std::uint32_t lead_;

    Fifo<Held> held_;
    std::uint32_t unmaps_held_ = 0;
    /// Labelled with the serial number of their map in `held_`.
    LiveRanges live_;
    /// By the serial number of the map that they wait for.
    std::multimap<std::uint64_t, PlannedAccess> planned_;
    std::deque<Waiter> waiters_;
    /// By core.
    std::map<std::uint64_t, std::vector<Operation>> unfinished_unmaps_;
    std::uint64_t transfers_ = 0;
    std::uint64_t waits_ = 0;
    std::uint64_t position_ = 0;
};

}  // namespace

std::unique_ptr<Source> derive_accesses(std::unique_ptr<Source> mended, const config::Config& config) {
    return std::make_unique<AccessDeriver>(std::move(mended), config);
}

}  // namespace iommusim::trace
