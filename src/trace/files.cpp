#include "trace/files.h"

#include <utility>

#include "base/text.h"
#include "trace/binary_format.h"
#include "trace/capture.h"
#include "trace/ftrace.h"
#include "trace/text_format.h"

namespace iommusim::trace {

TraceFile::TraceFile(const std::string& path) : file_(path) {
    if (is_binary_trace(file_)) {
        format_ = "binary";
        source_ = read_binary_trace(file_);
    } else if (is_text_trace(file_)) {
        format_ = "text";
        source_ = read_text_trace(file_);
    } else if (file_.peek(10) == "\x17\x08\x44tracing") {
        throw InputError({file_.name()},
                         "this is trace-cmd's binary form; turn it into text with 'trace-cmd report'");
    } else {
        format_ = "ftrace";
        source_ = mend_capture(read_ftrace(file_));
        needs_accesses_ = true;
    }
}

Source& TraceFile::operations(const config::Config& config) {
    if (std::exchange(needs_accesses_, false)) source_ = derive_accesses(std::move(source_), config);
    return *source_;
}

std::unique_ptr<Sink> write_trace(OutputFile& file, const Header& header) {
    const std::string name = lower_case(file.plain_name());
    return name == "-" || name.ends_with(".txt") ? write_text_trace(file, header)
                                                 : write_binary_trace(file, header);
}

void copy_trace(Source& source, OutputFile& file) {
    const auto sink = write_trace(file, source.header());
    for (Operation operation; source.next(operation);) sink->write(operation);
    sink->finish(source.notes());
}

}  // namespace iommusim::trace
