// Linux 3.x: one tree, searched from a cached node. Malka, Amit and Tsafrir (FAST 2015) show how two rings
// that share the cached node make the search linear.

#include <bit>

#include "iova/range_tree.h"

namespace iommusim::iova {
namespace {

class RbtreeAllocator final : public Allocator {
public:
    RbtreeAllocator(const config::Config& /*config*/, Work& work) : tree_(work) {}

    std::optional<PageNumber> allocate(const Request& request) override {
        const std::uint64_t pages = std::bit_ceil(request.pages);
        // The cached node serves the 32-bit limit alone; any other request starts from the top.
        const bool uses_cache = request.limit == last_32_bit_page;
        const auto first =
            tree_.search_down(uses_cache ? cached_ : tree_.anchor(), 1, request.limit + 1, pages);
        if (!first) return std::nullopt;
        const auto node = tree_.insert({*first, pages});
        if (uses_cache) cached_ = node;
        return first;
    }

    void free(PageRange range, const Client& /*client*/) override {
        const bool at_or_above_cached = range.first >= cached_->first;
        const auto successor = tree_.erase(tree_.find(range.first));
        if (at_or_above_cached) cached_ = successor->first <= last_32_bit_page ? successor : tree_.anchor();
    }

    void reserve(PageRange range) override { tree_.reserve(range); }

private:
    RangeTree tree_;
    RangeTree::Node cached_ = tree_.anchor();
};

const Allocators::Entry<RbtreeAllocator> entry{"rbtree"};

}  // namespace
}  // namespace iommusim::iova
