// mlx5 before Linux 6.4: used pages wait in a queue, still mapped, and are posted again. Only the oldest is
// ever looked at, so one page that the stack still holds blocks all those behind it.

#include "host/driver/fresh_pages.h"

namespace iommusim::host {
namespace {

const config::Count cache_size{"driver.page_cache.size",
                               "255",
                               {"0", "1048576"},
                               "Pages that each Rx ring keeps mapped for reuse; 0 turns the cache off"};

class PageCache final : public BufferSource {
public:
    PageCache(const config::Config& config, Kernel& kernel, const Geometry& geometry)
        : memory_(kernel.memory), fresh_(config, kernel, geometry), size_(config[cache_size]) {}

    Acquired acquire(Core& core, const iova::Client& client) override {
        if (cached_.empty() || memory_.is_held(cached_.front().phys)) return fresh_.acquire(core, client);
        return {cached_.take(), true};
    }

    Task release(Core& core, std::span<const Mapping> pages) override {
        for (; !pages.empty() && cached_.size() < size_; pages = pages.subspan(1))
            cached_.push(pages.front());
        return fresh_.release(core, pages);
    }

    Task close(Core& core) override {
        for (; !cached_.empty(); cached_.pop()) co_await fresh_.release(core, std::span(&cached_.front(), 1));
    }

private:
    const PageAllocator& memory_;
    FreshPages fresh_;
    std::uint32_t size_;
    Fifo<Mapping> cached_;
};

const BufferSources::Entry<PageCache> entry{"page-cache"};

}  // namespace
}  // namespace iommusim::host
