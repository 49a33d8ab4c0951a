#pragma once

#include <memory>

#include "base/input_file.h"
#include "base/output_file.h"
#include "trace/stream.h"

/// The compact form of a trace: checksummed blocks of differences. See docs/traces.md.
namespace iommusim::trace {

bool is_binary_trace(InputFile& file);
std::unique_ptr<Source> read_binary_trace(InputFile& file);
std::unique_ptr<Sink> write_binary_trace(OutputFile& file, const Header& header);

}  // namespace iommusim::trace
