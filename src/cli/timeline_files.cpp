#include "cli/timeline_files.h"

namespace iommusim::cli {

Option timeline_option() {
    return {"--timeline", "FILE", "Also write a stretch of TLPs, walks and invalidations, for Perfetto"};
}
Option vcd_option() {
    return {"--vcd", "FILE", "Also write that stretch as waveforms"};
}

void open_beside_report(const Arguments& arguments, const std::string& flag,
                        const std::vector<std::string>& inputs, std::optional<OutputFile>& file) {
    const auto path = arguments.find(flag);
    if (path == "-") throw InputError({flag}, "the report goes to standard output; name a file");
    if (path) file.emplace(*path, inputs);
}

TimelineFiles::TimelineFiles(const Arguments& arguments, const config::Config& config,
                             const std::vector<std::string>& inputs) {
    open_beside_report(arguments, "--timeline", inputs, events_);
    open_beside_report(arguments, "--vcd", inputs, waveforms_);
    if (events_ || waveforms_) timeline_.emplace(config);
}

void TimelineFiles::commit() {
    if (timeline_ && events_) {
        events_->write(timeline_->to_trace_events());
        events_->commit();
    }
    if (timeline_ && waveforms_) {
        waveforms_->write(timeline_->to_vcd());
        waveforms_->commit();
    }
}

}  // namespace iommusim::cli
