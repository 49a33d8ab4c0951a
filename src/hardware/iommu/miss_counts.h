#pragma once

#include <array>
#include <cstdint>

#include "hardware/dma_kind.h"
#include "iommusim/report/metrics.h"
#include "paging/miss_history.h"

namespace iommusim::hardware {

/// Each page-table read is the miss of one cache: of a PTcache if it finds a pointer to a table, and
/// otherwise of the IOTLB. So a level counts only when every deeper one missed too, and the four add up to
/// the reads.
class MissCounts {
public:
    /// The PTcaches are numbered by their level.
    static constexpr unsigned iotlb = 0;
    static constexpr std::size_t caches = 4;
    static constexpr std::size_t causes = 3;

    void add(unsigned cache, paging::MissCause cause, DmaKind kind) {
        ++by_cause_[cache][static_cast<std::size_t>(cause)];
        ++by_kind_[cache][static_cast<std::size_t>(kind)];
    }

    void report(const report::Window& window, report::Metrics& metrics) const;

private:
    std::array<std::array<std::uint64_t, causes>, caches> by_cause_{};
    std::array<std::array<std::uint64_t, dma_kinds>, caches> by_kind_{};
};

}  // namespace iommusim::hardware
