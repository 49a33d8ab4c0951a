#pragma once

#include <cstdint>
#include <vector>

#include "base/sparse_array.h"
#include "paging/cache_array.h"

namespace iommusim::paging {

enum class MissCause : std::uint8_t { cold, invalidated, evicted };

/// Says why an entry missed, by keeping track of what a cache without bounds would hold. A miss is an
/// eviction only if that cache would have hit, so `evicted` is what more entries can cure.
class MissHistory {
public:
    MissCause cause(Tag tag);
    void filled(Tag tag) { epoch_of_fill_[tag.bits()] = epoch(tag.domain(), tag.level()); }
    void invalidated(std::uint32_t domain, Level level, PageRange range);

private:
    static constexpr std::uint64_t never_filled = 0;
    static constexpr std::uint64_t dropped = 1;

    /// Moves on with each invalidation of a whole domain, which then costs nothing per entry.
    std::uint64_t& epoch(std::uint32_t domain, Level level);

    SparseArray<std::uint64_t> epoch_of_fill_;
    std::vector<std::uint64_t> epochs_;
};

}  // namespace iommusim::paging
