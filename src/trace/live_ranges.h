#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "iommusim/base/units.h"

namespace iommusim::trace {

/// The mappings that are live, each with a label. An unmap may cover several of them, or part of one.
class LiveRanges {
public:
    struct Piece {
        PageRange pages;
        std::uint64_t label = 0;
    };

    /// `pages` must overlap nothing.
    void add(PageRange pages, std::uint64_t label = 0) {
        if (pages.count > 0) by_end_[pages.end()] = {pages, label};
    }

    bool overlaps(PageRange pages) const {
        const auto next = by_end_.upper_bound(pages.first);
        return next != by_end_.end() && next->second.pages.overlaps(pages);
    }

    /// Removes what lies inside `pages`, and returns it in ascending order.
    std::vector<Piece> remove(PageRange pages) {
        std::vector<Piece> removed;
        while (pages.count > 0 && overlaps(pages)) {
            const auto [whole, label] = by_end_.extract(by_end_.upper_bound(pages.first)).mapped();
            const PageNumber first = std::max(whole.first, pages.first);
            const PageNumber end = std::min(whole.end(), pages.end());
            add({whole.first, first - whole.first}, label);
            add({end, whole.end() - end}, label);
            removed.push_back({{first, end - first}, label});
        }
        return removed;
    }

    /// The parts of `pages` that are not live, in ascending order.
    std::vector<PageRange> gaps(PageRange pages) const {
        std::vector<PageRange> gaps;
        auto next = by_end_.upper_bound(pages.first);
        for (PageNumber from = pages.first; from < pages.end(); from = (next++)->first) {
            const PageNumber to =
                next == by_end_.end() ? pages.end() : std::min(pages.end(), next->second.pages.first);
            if (to > from) gaps.push_back({from, to - from});
            if (to == pages.end()) break;
        }
        return gaps;
    }

    std::size_t size() const { return by_end_.size(); }

private:
    std::map<PageNumber, Piece> by_end_;
};

}  // namespace iommusim::trace
