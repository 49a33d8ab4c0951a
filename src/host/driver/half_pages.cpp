// Intel's ice and i40e: a buffer is half of a mapped block. While the stack has one half, the device gets the
// other. If the stack still holds that one from the ring's last turn, the block is unmapped and replaced.

#include "host/driver/buffer_source.h"

namespace iommusim::host {
namespace {

/// A frame of up to this size fits half of a single page. Longer ones are cut into pieces of 3 KiB, each in
/// half of two pages.
constexpr Bytes short_frame = 1536;
constexpr Bytes long_buffer = 3072;

class HalfPages final : public BufferSource {
public:
    HalfPages(const config::Config& config, Kernel& kernel, const Geometry& geometry)
        : kernel_(kernel), half_(geometry.largest_frame() <= short_frame ? page_bytes / 2 : page_bytes) {
        if (geometry.descriptor_pages > 1) {
            config.reject({&buffer_source, &pages_per_descriptor},
                          "half pages need descriptors of one buffer; set nic.descriptor_pages to 1");
        }
    }

    Bytes buffer_size() const override { return std::min(half_, long_buffer); }

    Acquired acquire(Core& core, const iova::Client& client) override {
        if (!flipped_.empty()) return {flipped_.take(), true};
        Mapping buffer = kernel_.dma.map(core, kernel_.memory.allocate(2 * half_), 2 * half_, client);
        buffer.size = buffer_size();
        return {buffer};
    }

    Task release(Core& core, std::span<const Mapping> buffers) override {
        const Mapping& used = buffers.front();
        if (kernel_.memory.is_held(used.phys ^ half_)) {
            co_await retire(core, used);
        } else {
            flipped_.push({used.iova ^ half_, used.phys ^ half_, used.size, used.client});
        }
    }

    Task close(Core& core) override {
        while (!flipped_.empty()) co_await retire(core, flipped_.take());
    }

private:
    Task retire(Core& core, Mapping buffer) {
        const Mapping block{buffer.iova & ~half_, buffer.phys & ~half_, 2 * half_, buffer.client};
        co_await kernel_.dma.unmap(core, std::span(&block, 1));
        retired_.push(block.phys);
        while (!retired_.empty() && !is_held(retired_.front()))
            kernel_.memory.free(retired_.take(), 2 * half_);
    }

    bool is_held(Address block) const {
        return kernel_.memory.is_held(block) || kernel_.memory.is_held(block + half_);
    }

    Kernel& kernel_;
    Bytes half_;
    Fifo<Mapping> flipped_;
    /// Blocks that are unmapped, but that the stack may not have let go of.
    Fifo<Address> retired_;
};

const BufferSources::Entry<HalfPages> entry{"half-pages"};

}  // namespace
}  // namespace iommusim::host
