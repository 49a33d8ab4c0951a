// EiovaR (Malka, Amit and Tsafrir, FAST 2015): a free list for each size, in front of the Linux 3.x tree.

#include <array>
#include <limits>
#include <vector>

#include "base/statistics.h"
#include "iova/range_tree.h"

namespace iommusim::iova {
namespace {

const config::Count capacity{"iova.eiovar.capacity",
                             "auto",
                             {"0", "100000000"},
                             "Ranges that the free lists may hold in all, the paper's k; auto is no limit"};

const report::Metric hit_share{report::Section::software, "eiovar_hit_percent", "%",
                               "Allocations that EiovaR's free lists served"};

class EiovarAllocator final : public Allocator {
public:
    EiovarAllocator(const config::Config& config, Work& work)
        : tree_(Allocators::create("rbtree", config, work)),
          capacity_(config.find(capacity).value_or(std::numeric_limits<std::uint32_t>::max())) {}

    std::optional<PageNumber> allocate(const Request& request) override {
        ++requests_;
        std::vector<PageRange>& list = lists_.at(size_class(request.pages));
        if (!list.empty() && list.back().first + request.pages - 1 <= request.limit) {
            const PageNumber first = list.back().first;
            list.pop_back();
            --held_;
            ++hits_;
            return first;
        }
        const auto first = tree_->allocate(request);
        if (first || !request.may_flush) return first;
        empty_lists(request.client);
        return tree_->allocate(request);
    }

    void free(PageRange range, const Client& client) override {
        if (held_ == capacity_) {
            tree_->free(range, client);
            return;
        }
        lists_.at(size_class(range.count)).push_back(range);
        ++held_;
    }

    void reserve(PageRange range) override { tree_->reserve(range); }

    void begin_window() override { requests_ = hits_ = 0; }

    void report(const report::Window& /*window*/, report::Metrics& metrics) const override {
        metrics.set(hit_share, percent(hits_, requests_));
    }

private:
    void empty_lists(const Client& client) {
        for (std::vector<PageRange>& list : lists_) {
            for (const PageRange range : list) tree_->free(range, client);
            list.clear();
        }
        held_ = 0;
    }

    std::unique_ptr<Allocator> tree_;
    std::uint32_t capacity_;
    std::array<std::vector<PageRange>, 64> lists_;
    std::uint32_t held_ = 0;
    std::uint64_t requests_ = 0;
    std::uint64_t hits_ = 0;
};

const Allocators::Entry<EiovarAllocator> entry{"eiovar"};

}  // namespace
}  // namespace iommusim::iova
