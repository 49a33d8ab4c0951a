#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "iommusim/trace/operation.h"
#include "paging/page_table.h"

namespace iommusim::hardware {

/// The page tables that the walkers read, and the check of every cached entry against them.
class Domains {
public:
    paging::PageTable& table(std::uint32_t domain) { return tables_[domain]; }
    std::vector<std::uint32_t> all() const;

    void map(const trace::Operation& map);
    const paging::PageTable::Removed& unmap(const trace::Operation& unmap);
    void unmap_returned(const trace::Operation& unmap_return);

    /// Notes that an access to `page` used a cached entry. The access is stale if the entry has left the
    /// table and the unmap that removed it has returned.
    void check_use(const paging::EntryCopy& copy, std::uint32_t domain, PageNumber page) {
        if (!copy.current() && !being_unmapped(domain, page)) ++stale_accesses_;
    }

    std::uint64_t stale_accesses() const { return stale_accesses_; }
    void begin_window() { stale_accesses_ = 0; }

private:
    bool being_unmapped(std::uint32_t domain, PageNumber page) const;

    std::map<std::uint32_t, paging::PageTable> tables_;
    std::vector<trace::Operation> blocked_unmaps_;
    std::uint64_t stale_accesses_ = 0;
};

}  // namespace iommusim::hardware
