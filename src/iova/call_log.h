#pragma once

#include <cstdint>
#include <optional>

#include "base/input_file.h"
#include "iommusim/iova/allocator.h"

namespace iommusim::iova {

struct CallLogResult {
    std::uint64_t allocations = 0;
    /// Allocations that gave the recorded answer, a recorded failure included.
    std::uint64_t matched = 0;
    std::uint64_t failed = 0;
    std::uint64_t frees = 0;
    std::optional<std::uint64_t> first_mismatch_line;
};

/// Makes the calls of a CSV file on an allocator. A free names the recorded range, and frees whatever this
/// allocator returned in its place.
CallLogResult run_call_log(InputFile& file, Allocator& allocator);

}  // namespace iommusim::iova
