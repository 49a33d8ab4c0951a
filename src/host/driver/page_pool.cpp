// Linux's page_pool: a page is mapped once, and comes back when its last user lets go of it. It is unmapped
// only if the pool is full then, so a held page delays no other.

#include <unordered_map>

#include "host/driver/fresh_pages.h"

namespace iommusim::host {
namespace {

// Linux's.
constexpr std::size_t most_at_hand = 128;
constexpr std::size_t batch = 64;

class PagePool final : public BufferSource {
public:
    PagePool(const config::Config& config, Kernel& kernel, const Geometry& geometry)
        : memory_(kernel.memory),
          fresh_(config, kernel, geometry),
          capacity_(geometry.rx_descriptors * geometry.descriptor_pages),
          let_go_(kernel.memory.add_mailbox()) {}

    Acquired acquire(Core& core, const iova::Client& client) override {
        if (at_hand_.empty()) {
            while (at_hand_.size() < batch && !returned_.empty()) at_hand_.push_back(returned_.take());
        }
        if (at_hand_.empty()) return fresh_.acquire(core, client);
        const Mapping page = at_hand_.back();
        at_hand_.pop_back();
        return {page, true};
    }

    Task release(Core& core, std::span<const Mapping> pages) override {
        overflow_.clear();
        for (const Address page : let_go_) take_back(lent_.extract(page).mapped());
        let_go_.clear();
        for (const Mapping& page : pages) {
            if (memory_.is_held(page.phys)) {
                lent_.emplace(page.phys, page);
                memory_.post_when_let_go(page.phys, let_go_);
            } else if (at_hand_.size() < most_at_hand) {
                at_hand_.push_back(page);
            } else {
                take_back(page);
            }
        }
        return fresh_.release(core, overflow_);
    }

    Task close(Core& core) override {
        while (!returned_.empty()) at_hand_.push_back(returned_.take());
        co_await fresh_.release(core, at_hand_);
        at_hand_.clear();
    }

private:
    void take_back(const Mapping& page) {
        if (returned_.size() < capacity_) {
            returned_.push(page);
        } else {
            overflow_.push_back(page);
        }
    }

    PageAllocator& memory_;
    FreshPages fresh_;
    std::uint64_t capacity_;

    /// The polling core's own stack, and the queue that it is refilled from.
    std::vector<Mapping> at_hand_;
    Fifo<Mapping> returned_;
    /// Those that the stack still holds, by physical address.
    std::unordered_map<Address, Mapping> lent_;
    PageAllocator::Mailbox& let_go_;
    std::vector<Mapping> overflow_;
};

const BufferSources::Entry<PagePool> entry{"page-pool"};

}  // namespace
}  // namespace iommusim::host
