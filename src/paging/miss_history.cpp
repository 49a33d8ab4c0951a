#include "paging/miss_history.h"

#include <algorithm>

namespace iommusim::paging {

std::uint64_t& MissHistory::epoch(std::uint32_t domain, Level level) {
    const std::size_t index = (std::size_t{domain} * last_level) + level - root_level;
    if (index >= epochs_.size()) epochs_.resize(index + 1, dropped + 1);
    return epochs_[index];
}

MissCause MissHistory::cause(Tag tag) {
    const std::uint64_t filled_in = epoch_of_fill_[tag.bits()];
    if (filled_in == never_filled) return MissCause::cold;
    return filled_in == epoch(tag.domain(), tag.level()) ? MissCause::evicted : MissCause::invalidated;
}

void MissHistory::invalidated(std::uint32_t domain, Level level, PageRange range) {
    if (range == all_pages) {
        ++epoch(domain, level);
        return;
    }
    const std::uint64_t first = Tag(domain, level, range.first).bits();
    const std::uint64_t last = Tag(domain, level, range.end() - 1).bits();
    epoch_of_fill_.for_each_in(first, last - first + 1,
                               [](std::uint64_t& filled_in) { filled_in = std::min(filled_in, dropped); });
}

}  // namespace iommusim::paging
