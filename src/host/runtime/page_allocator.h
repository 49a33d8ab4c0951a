#pragma once

#include <bit>
#include <map>
#include <vector>

#include "iommusim/base/units.h"

namespace iommusim::host {

/// Physical memory, in aligned blocks that are reused last in, first out. It lies above 4 GiB, as nearly all
/// of a server's does, so an untranslated TLP has the long header.
class PageAllocator {
public:
    Address allocate(Bytes size) {
        std::vector<Address>& freed = freed_[block_for(size)];
        if (freed.empty()) {
            const Address block = round_up(top_, block_for(size));
            top_ = block + block_for(size);
            return block;
        }
        const Address block = freed.back();
        freed.pop_back();
        return block;
    }

    void free(Address block, Bytes size) { freed_[block_for(size)].push_back(block); }

private:
    static Bytes block_for(Bytes size) { return std::bit_ceil(round_up(size, page_bytes)); }

    Address top_ = Address{1} << 32;
    /// By block size.
    std::map<Bytes, std::vector<Address>> freed_;
};

}  // namespace iommusim::host
