#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "iommusim/config/config.h"

namespace iommusim::report {

/// Something that took time in the hardware.
struct Span {
    enum class Track : std::uint8_t { write, read, walk, invalidation };

    Track track = Track::write;
    /// A literal.
    std::string_view name;
    Address iova = 0;
    Bytes size = 0;
    Time begin{};
    Time end{};
    /// The part of a TLP's time that it spent waiting for translation.
    Time wait_begin{};
    Time wait_end{};
};

/// Collects the spans that begin in a stretch of the measured window.
class Timeline {
public:
    explicit Timeline(const config::Config& config);

    void begin_window(Time now);
    void add(const Span& span);

    /// The Trace Event format, which Perfetto opens.
    std::string to_trace_events() const;
    /// For each track, how many spans are under way and the address of the latest, as a value change dump.
    std::string to_vcd() const;

private:
    std::vector<Span> in_order() const;

    Time offset_;
    Time length_;
    Time start_;
    std::vector<Span> spans_;
};

}  // namespace iommusim::report
