#pragma once

#include <memory>

#include "base/input_file.h"
#include "trace/stream.h"

namespace iommusim::trace {

/// Reads the kernel's `iommu:map`, `iommu:unmap` and `qi_submit` events as tracefs, trace-cmd and perf print
/// them. It gives the events as they are, which is not yet a trace that can run: see derive_accesses().
std::unique_ptr<Source> read_ftrace(InputFile& file);

}  // namespace iommusim::trace
