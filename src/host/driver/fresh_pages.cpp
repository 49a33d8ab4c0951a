// Every Rx page is mapped when it is posted, and unmapped when its descriptor is used up.

#include "host/driver/buffer_source.h"

namespace iommusim::host {
namespace {

class FreshPages final : public BufferSource {
public:
    FreshPages(const config::Config& /*config*/, Kernel& kernel) : kernel_(kernel) {}

    Acquired acquire(Core& core, const iova::Client& client) override {
        return {kernel_.dma.map(core, kernel_.memory.allocate(page_bytes), page_bytes, client)};
    }

    Task release(Core& core, std::span<const Mapping> pages) override {
        co_await kernel_.dma.unmap(core, pages);
        for (const Mapping& page : pages) kernel_.memory.free(page.phys, page.size);
    }

private:
    Kernel& kernel_;
};

const BufferSources::Entry<FreshPages> entry{"fresh"};

}  // namespace
}  // namespace iommusim::host
