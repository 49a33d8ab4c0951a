// Linux 6.1: per-core magazines and a shared depot for each small size, in front of a tree with two cursors.
// Given the same calls it returns the kernel's addresses, quirks included.

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "iova/range_tree.h"

namespace iommusim::iova {
namespace {

const config::Count size_classes{
    "iova.linux.size_classes", "6", {"0", "20"}, "Sizes that the per-core caches hold: 1, 2, 4, ... pages"};
const config::Count magazine_size{
    "iova.linux.magazine_size", "127", {"1", "65536"}, "Ranges in a magazine; a core has two for each size"};
const config::Count depot_size{"iova.linux.depot_size",
                               "32",
                               {"0", "65536"},
                               "Full magazines that the shared depot holds for each size"};
const config::Duration trim_interval{
    "iova.linux.depot_trim_interval",
    "auto",
    {"1us", "3600s"},
    "How often a depot with more magazines than there are cores gives one back to the tree; auto is never"};

/// The tree, with one cursor for requests below 4 GiB and one for the rest.
class CursorTree {
public:
    explicit CursorTree(Work& work) : tree_(work) {}

    std::optional<PageNumber> allocate(std::uint64_t pages, PageNumber limit) {
        const PageNumber top = limit + 1;
        const bool low = top <= boundary;
        if (low && pages >= smallest_failed_) return std::nullopt;

        const auto start = low ? low_cursor_ : high_cursor_;
        auto first = tree_.search_down(start, 1, top, pages);
        if (!first && start->second < top) {
            // The first pass cannot see gaps above the cursor.
            first = tree_.search_down(low ? tree_.lowest_from(top) : tree_.anchor(), start->second + 1, top,
                                      pages);
        }
        if (!first) {
            smallest_failed_ = pages;
            return std::nullopt;
        }
        const auto node = tree_.insert({*first, pages});
        (node->second < boundary ? low_cursor_ : high_cursor_) = node;
        return first;
    }

    void free(PageNumber first) {
        const auto node = tree_.find(first);
        const bool moves_low =
            node == low_cursor_ || (node->second < boundary && first >= low_cursor_->first);
        const bool moves_high = first >= high_cursor_->first;
        const auto successor = tree_.erase(node);
        if (moves_low) low_cursor_ = successor;
        if (moves_high) high_cursor_ = successor;
        if (first < boundary) smallest_failed_ = boundary;
    }

    void reserve(PageRange range) { tree_.reserve(range); }

private:
    static constexpr PageNumber boundary = last_32_bit_page + 1;

    RangeTree tree_;
    RangeTree::Node low_cursor_ = tree_.anchor();
    RangeTree::Node high_cursor_ = tree_.anchor();
    std::uint64_t smallest_failed_ = boundary;
};

class LinuxAllocator final : public Allocator {
public:
    LinuxAllocator(const config::Config& config, Work& work)
        : work_(work),
          tree_(work),
          magazine_size_(config[magazine_size]),
          depot_size_(config[depot_size]),
          trim_interval_(config.find(trim_interval).value_or(never)),
          depots_(config[size_classes]) {}

    std::optional<PageNumber> allocate(const Request& request) override {
        const bool cached = size_class(request.pages) < depots_.size();
        const std::uint64_t pages = cached ? std::bit_ceil(request.pages) : request.pages;
        if (cached) {
            if (const auto first = take_cached(request.client.core, pages, request.limit)) return first;
        }
        const auto first = tree_.allocate(pages, request.limit);
        if (first || !request.may_flush) return first;
        empty_caches();
        return tree_.allocate(pages, request.limit);
    }

    void free(PageRange range, const Client& client) override {
        const unsigned size = size_class(range.count);
        if (size >= depots_.size()) {
            tree_.free(range.first);
            return;
        }
        CoreCache& cache = cache_of(client.core, size);
        if (cache.loaded.size() == magazine_size_) make_room(cache, depots_[size]);
        cache.loaded.push_back(range.first);
    }

    void reserve(PageRange range) override { tree_.reserve(range); }

    void advance(Time now) override {
        now_ = now;
        for (Depot& depot : depots_) {
            while (depot.trim_at <= now) trim(depot);
        }
    }

private:
    using Magazine = std::vector<PageNumber>;
    struct Depot {
        std::vector<Magazine> magazines;
        Time trim_at = never;
    };
    struct CoreCache {
        Magazine loaded;
        Magazine previous;
    };

    CoreCache& cache_of(std::uint32_t core, unsigned size) {
        if (core >= caches_.size()) caches_.resize(core + 1, std::vector<CoreCache>(depots_.size()));
        return caches_[core][size];
    }

    std::optional<PageNumber> take_cached(std::uint32_t core, std::uint64_t pages, PageNumber limit) {
        CoreCache& cache = cache_of(core, size_class(pages));
        std::vector<Magazine>& depot = depots_[size_class(pages)].magazines;
        if (cache.loaded.empty()) std::swap(cache.loaded, cache.previous);
        if (cache.loaded.empty() && !depot.empty()) {
            ++work_.depot_operations;
            cache.loaded = std::move(depot.back());
            depot.pop_back();
        }
        const auto fitting = std::find_if(cache.loaded.rbegin(), cache.loaded.rend(),
                                          [&](PageNumber first) { return first + pages - 1 <= limit; });
        if (fitting == cache.loaded.rend()) return std::nullopt;
        const PageNumber first = std::exchange(*fitting, cache.loaded.back());
        cache.loaded.pop_back();
        return first;
    }

    void make_room(CoreCache& cache, Depot& depot) {
        if (cache.previous.size() < magazine_size_) {
            std::swap(cache.loaded, cache.previous);
            return;
        }
        ++work_.depot_operations;
        if (depot.magazines.size() < depot_size_) {
            depot.magazines.push_back(std::exchange(cache.loaded, {}));
            if (trim_interval_ != never) depot.trim_at = std::min(depot.trim_at, now_ + trim_interval_);
        } else {
            spill(cache.loaded);
        }
    }

    void trim(Depot& depot) {
        if (depot.magazines.size() <= caches_.size()) {
            depot.trim_at = never;
            return;
        }
        spill(depot.magazines.back());
        depot.magazines.pop_back();
        depot.trim_at += trim_interval_;
    }

    void spill(Magazine& magazine) {
        for (const PageNumber first : magazine) tree_.free(first);
        magazine.clear();
    }

    void empty_caches() {
        for (std::vector<CoreCache>& core : caches_) {
            for (CoreCache& cache : core) {
                spill(cache.loaded);
                spill(cache.previous);
            }
        }
        for (Depot& depot : depots_) {
            for (Magazine& magazine : depot.magazines) spill(magazine);
            depot.magazines.clear();
        }
    }

    Work& work_;
    CursorTree tree_;
    std::size_t magazine_size_;
    std::size_t depot_size_;
    Time trim_interval_;
    Time now_{};
    /// By size class.
    std::vector<Depot> depots_;
    /// By core, and then by size class.
    std::vector<std::vector<CoreCache>> caches_;
};

const Allocators::Entry<LinuxAllocator> entry{"linux"};

}  // namespace
}  // namespace iommusim::iova
