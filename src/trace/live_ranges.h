#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "iommusim/base/units.h"

namespace iommusim::trace {

/// The mappings that are live, each with a label. An unmap may cover several of them, or part of one.
///
/// They are kept sorted in short blocks. A tree would cost an import a third of its time.
class LiveRanges {
public:
    struct Piece {
        PageRange pages;
        std::uint64_t label = 0;
    };

    /// `pages` must overlap nothing.
    void add(PageRange pages, std::uint64_t label = 0) {
        if (pages.count == 0) return;
        if (blocks_.empty()) blocks_.emplace_back();
        Place place = first_after(pages.first);
        if (place.block == blocks_.size()) place = {place.block - 1, blocks_.back().pieces.size()};
        Block& block = blocks_[place.block];
        block.pieces.insert(block.pieces.begin() + place.index, {pages, label});
        block.end = block.pieces.back().pages.end();
        ++size_;
        if (block.pieces.size() == largest_block) split(place.block);
    }

    bool overlaps(PageRange pages) const {
        const Piece* next = at(first_after(pages.first));
        return next != nullptr && next->pages.overlaps(pages);
    }

    /// Removes what lies inside `pages`, and returns it in ascending order.
    std::vector<Piece> remove(PageRange pages) {
        std::vector<Piece> removed;
        for (PageNumber end = pages.first; end < pages.end();) {
            const Place place = first_after(end);
            if (at(place) == nullptr || !at(place)->pages.overlaps(pages)) break;
            const auto [whole, label] = take(place);
            const PageNumber first = std::max(whole.first, pages.first);
            end = std::min(whole.end(), pages.end());
            add({whole.first, first - whole.first}, label);
            add({end, whole.end() - end}, label);
            removed.push_back({{first, end - first}, label});
        }
        return removed;
    }

    /// The parts of `pages` that are not live, in ascending order.
    std::vector<PageRange> gaps(PageRange pages) const {
        std::vector<PageRange> gaps;
        for (PageNumber from = pages.first; from < pages.end();) {
            const Piece* next = at(first_after(from));
            const PageNumber to = next == nullptr ? pages.end() : std::min(pages.end(), next->pages.first);
            if (to > from) gaps.push_back({from, to - from});
            from = next == nullptr ? pages.end() : next->pages.end();
        }
        return gaps;
    }

    std::size_t size() const { return size_; }

private:
    static constexpr std::size_t largest_block = 32;

    struct Block {
        /// That of the last piece.
        PageNumber end = 0;
        std::vector<Piece> pieces;
    };
    struct Place {
        std::size_t block = 0;
        std::size_t index = 0;
    };

    static PageNumber end_of(const Block& block) { return block.end; }
    static PageNumber end_of(const Piece& piece) { return piece.pages.end(); }

    /// std::upper_bound without its branches, which scattered addresses make unpredictable.
    template <class Item>
    static std::size_t count_ended(const std::vector<Item>& items, PageNumber page) {
        if (items.empty()) return 0;
        std::size_t low = 0;
        for (std::size_t left = items.size(); left > 1; left -= left / 2)
            low += (left / 2) * static_cast<std::size_t>(end_of(items[low + (left / 2) - 1]) <= page);
        return low + static_cast<std::size_t>(end_of(items[low]) <= page);
    }

    /// The first piece that holds `page` or lies after it.
    Place first_after(PageNumber page) const {
        const std::size_t block = count_ended(blocks_, page);
        return {block, block < blocks_.size() ? count_ended(blocks_[block].pieces, page) : 0};
    }

    const Piece* at(Place place) const {
        return place.block < blocks_.size() ? &blocks_[place.block].pieces[place.index] : nullptr;
    }

    Piece take(Place place) {
        Block& block = blocks_[place.block];
        const Piece piece = block.pieces[place.index];
        block.pieces.erase(block.pieces.begin() + place.index);
        --size_;
        if (block.pieces.empty()) {
            blocks_.erase(blocks_.begin() + place.block);
        } else {
            block.end = block.pieces.back().pages.end();
        }
        return piece;
    }

    void split(std::size_t index) {
        std::vector<Piece>& pieces = blocks_[index].pieces;
        const auto middle = pieces.begin() + (largest_block / 2);
        Block lower{(middle - 1)->pages.end(), {pieces.begin(), middle}};
        pieces.erase(pieces.begin(), middle);
        blocks_.insert(blocks_.begin() + index, std::move(lower));
    }

    std::vector<Block> blocks_;
    std::size_t size_ = 0;
};

}  // namespace iommusim::trace
