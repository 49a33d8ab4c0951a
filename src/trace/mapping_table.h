#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "iommusim/base/units.h"

namespace iommusim::trace {

/// Says whose each live page of each domain is. A range may cover several mappings, or part of one.
template <class Owner>
class MappingTable {
public:
    struct Piece {
        PageRange pages;
        Owner owner;
    };

    /// `pages` must overlap nothing.
    void add(std::uint64_t domain, PageRange pages, const Owner& owner) {
        if (pages.count > 0) by_end_.emplace(Key{domain, pages.end()}, Piece{pages, owner});
    }

    /// What lies inside `pages`, in ascending order.
    std::vector<Piece> find(std::uint64_t domain, PageRange pages) const {
        std::vector<Piece> found;
        for (auto next = by_end_.upper_bound({domain, pages.first});
             pages.count > 0 && next != by_end_.end() && next->first.first == domain &&
             next->second.pages.first < pages.end();
             ++next) {
            const auto& [whole, owner] = next->second;
            const PageNumber first = std::max(whole.first, pages.first);
            found.push_back({{first, std::min(whole.end(), pages.end()) - first}, owner});
        }
        return found;
    }

    /// Removes that, and returns it.
    std::vector<Piece> remove(std::uint64_t domain, PageRange pages) {
        std::vector<Piece> removed = find(domain, pages);
        for (const auto& [part, owner] : removed) {
            const PageRange whole = by_end_.extract(by_end_.upper_bound({domain, part.first})).mapped().pages;
            add(domain, {whole.first, part.first - whole.first}, owner);
            add(domain, {part.end(), whole.end() - part.end()}, owner);
        }
        return removed;
    }

private:
    using Key = std::pair<std::uint64_t, PageNumber>;

    std::map<Key, Piece> by_end_;
};

}  // namespace iommusim::trace
