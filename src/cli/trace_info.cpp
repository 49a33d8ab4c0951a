#include "cli/console.h"
#include "cli/inputs.h"
#include "trace/files.h"
#include "trace/summary.h"

namespace iommusim::cli {
namespace {

void info(const Arguments& arguments) {
    const report::Format format = arguments.format();
    trace::TraceFile trace(arguments["TRACE"]);
    trace::Source& source = trace.operations(config::Config{});
    trace::Summary summary;
    for (trace::Operation operation; source.next(operation);) summary.add(operation);

    report::Record record = summary.record();
    record.emplace(record.begin(), "format", std::string(trace.format()));
    if (format == report::Format::csv) print_notes(source.notes());
    print(report::render(record, source.notes(), format));
}

const Command command{
    "trace info", "Count what a trace or a capture holds", {trace_argument(), format_option()}, info};

}  // namespace
}  // namespace iommusim::cli
