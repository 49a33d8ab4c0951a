#include "host/driver/fresh_pages.h"

namespace iommusim::host {
namespace {

const config::Count page_cost{"cpu.cycles.page", "60", {"0", "10000000"},
                              "Taking an Rx page from the page allocator, and giving it back"};

const BufferSources::Entry<FreshPages> entry{"fresh"};

}  // namespace

FreshPages::FreshPages(const config::Config& config, Kernel& kernel) : kernel_(kernel), page_cycles_(config[page_cost]) {}

BufferSource::Acquired FreshPages::acquire(Core& core, const iova::Client& client) {
    core.charge(page_cycles_);
    return {kernel_.dma.map(core, kernel_.memory.allocate(page_bytes), page_bytes, client)};
}

Task FreshPages::release(Core& core, std::span<const Mapping> pages) {
    co_await kernel_.dma.unmap(core, pages);
    for (const Mapping& page : pages) kernel_.memory.free(page.phys, page.size);
}

}  // namespace iommusim::host
