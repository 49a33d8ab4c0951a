#pragma once

#include <memory>
#include <string>

#include "base/input_file.h"
#include "base/output_file.h"
#include "trace/stream.h"

/// The form of a trace that a person can read and write. See docs/traces.md.
namespace iommusim::trace {

bool is_text_trace(InputFile& file);
std::unique_ptr<Source> read_text_trace(InputFile& file);
std::unique_ptr<Sink> write_text_trace(OutputFile& file, const Header& header);

/// One operation as a line, without its time.
std::string to_text(const Operation& operation);

}  // namespace iommusim::trace
