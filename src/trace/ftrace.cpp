#include "trace/ftrace.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "trace/schema.h"

namespace iommusim::trace {
namespace {

constexpr auto npos = std::string_view::npos;

constexpr std::string_view how_to_capture =
    "found no iommu:map or iommu:unmap event, and no 'iommusim-trace' first line. To capture a host, boot it "
    "with "
    "the IOMMU on and not in passthrough, and run: trace-cmd record -e iommu:map -e iommu:unmap sleep 1 && "
    "trace-cmd report > capture.txt";

/// Removes the last blank-separated word from `text` and returns it.
std::string_view take_last_word(std::string_view& text) {
    text = trim(text);
    const std::string_view word = text.substr(text.find_last_of(" \t") + 1);
    text.remove_suffix(word.size());
    return word;
}

std::optional<std::string_view> after(std::string_view text, std::string_view marker) {
    const std::size_t at = text.find(marker);
    if (at == npos) return std::nullopt;
    return text.substr(at + marker.size());
}

/// An event's line, split around its name.
struct EventLine {
    std::string_view prefix;
    std::string_view name;
    std::string_view fields;
};

/// Searches from the right, since a task's name may hold anything.
std::optional<EventLine> split_at(std::string_view line, std::string_view marker) {
    const std::size_t at = line.rfind(marker);
    if (at == npos) return std::nullopt;
    EventLine event{.prefix = line.substr(0, at), .fields = line.substr(at + marker.size())};
    std::string_view name = take_last_word(event.prefix);
    if (!name.ends_with(':')) return std::nullopt;
    name.remove_suffix(1);
    event.name = name.substr(name.rfind(':') + 1);  // perf puts the subsystem first.
    return event;
}

std::uint64_t number(std::string_view text, std::string_view what) {
    if (const auto value = parse_unsigned(text)) return *value;
    throw Refusal(fmt::format("{} is {}, which is not a number", what, quote(text)));
}

Operation parse_mapping(const EventLine& event) {
    const auto field = [&](std::string_view key) {
        auto rest = after(event.fields, key);
        if (!rest) {
            throw Refusal(
                fmt::format("the {} event has no{}; if lines were wrapped in a mail or an editor, join them",
                            event.name, key));
        }
        return number(take_word(*rest), trim(key.substr(0, key.size() - 1)));
    };
    Operation operation{
        .op = event.name == "map" ? Op::map : Op::unmap, .iova = field(" iova="), .size = field(" size=")};
    if (after(event.fields, " - ") && field(" - ") - operation.iova != operation.size) {
        throw Refusal("the address range and size= disagree");
    }
    if (operation.op == Op::map) {
        operation.phys = field(" paddr=");
        operation.unit = Bytes{1} << 30;  // VT-d uses a huge page wherever one fits.
    } else if (after(event.fields, " unmapped_size=")) {
        operation.size = field(" unmapped_size=");
    }
    return operation;
}

Operation parse_invalidation(std::string_view fields) {
    take_word(fields);  // The IOMMU's name.
    const std::uint64_t low = number(take_word(fields), "the descriptor's first word");
    const std::uint64_t high = number(take_word(fields), "the descriptor's second word");
    Operation operation{.op = Op::invalidate, .flags = (low & 0xc0) != 0 ? flag::drain : 0};
    switch ((low >> 4) & 3) {
        case 1: operation.flags |= flag::all_domains; break;
        case 2: operation.flags |= flag::all_pages; break;
        case 3:
            operation.iova = high & ~(page_bytes - 1);
            operation.count = high & 0x3f;
            if ((high & 0x40) != 0) operation.flags |= flag::hint;
            break;
        default: throw Refusal("the invalidation has no scope");
    }
    return operation;
}

/// How many events a line says were lost; 0 if it does not say how many.
std::optional<std::uint64_t> parse_loss(std::string_view line) {
    if (const auto counts = after(line, "entries-in-buffer/entries-written:")) {
        std::string_view rest = *counts;
        const std::string_view pair = take_word(rest);
        const std::uint64_t kept = number(pair.substr(0, pair.find('/')), "entries-in-buffer");
        const std::uint64_t written = number(pair.substr(pair.find('/') + 1), "entries-written");
        return written > kept ? std::optional(written - kept) : std::nullopt;
    }
    for (const std::string_view marker : {"[LOST ", "PERF_RECORD_LOST lost "}) {
        if (auto rest = after(line, marker)) return parse_unsigned(take_word(*rest)).value_or(0);
    }
    if (line.ends_with("EVENTS DROPPED]")) {
        std::string_view rest = line.substr(line.rfind('[') + 1);
        return parse_unsigned(take_word(rest)).value_or(0);
    }
    return std::nullopt;
}

class FtraceReader final : public Source {
public:
    explicit FtraceReader(InputFile& file) : file_(file) {}

    const Header& header() const override { return header_; }

    bool next(Operation& operation) override {
        while (const auto line = file_.read_line()) {
            try {
                if (parse(trim(*line), operation)) return true;
            } catch (const Refusal& refusal) {
                if (file_.line_was_ended()) throw InputError(file_.location(), refusal.what());
                last_line_cut_ = true;
            }
        }
        if (mappings_ == 0) throw InputError({file_.name()}, std::string(how_to_capture));
        return false;
    }

    std::uint64_t position() const override { return file_.line_number(); }
    Location locate(std::uint64_t position) const override { return {file_.name(), position}; }

    std::vector<std::string> notes() const override {
        std::vector<std::string> notes;
        if (lost_ > 0) notes.push_back(fmt::format("The tracer lost {} events.", lost_));
        if (uncounted_losses_ > 0)
            notes.push_back(fmt::format("Places where the tracer lost events without counting them: {}.",
                                        uncounted_losses_));
        if (other_lines_ > 0)
            notes.push_back(fmt::format("Lines of other events or text, skipped: {}, the first on line {}.",
                                        other_lines_, first_other_line_));
        if (without_prefix_ > 0)
            notes.push_back(
                fmt::format("Events without a CPU and a time, taken as CPU 0 and as following at once: {}.",
                            without_prefix_));
        if (counter_clock_)
            notes.emplace_back("Its clock is a counter without a unit; a tick is taken as 1 ns.");
        if (last_line_cut_) notes.emplace_back("Its last line is cut off, and was skipped.");
        return notes;
    }

private:
    bool parse(std::string_view line, Operation& operation) {
        auto event = split_at(line, " IOMMU:");
        if (event && (event->name == "map" || event->name == "unmap")) {
            operation = parse_mapping(*event);
            // With no line end, `size=40` may be what is left of `size=4096`.
            if (!file_.line_was_ended() && (operation.size == 0 || operation.size % page_bytes != 0))
                throw Refusal("cut off");
            ++mappings_;
        } else if (event = split_at(line, " iotlb_inv "); event && event->name == "qi_submit") {
            operation = parse_invalidation(event->fields);
        } else if (const auto lost = parse_loss(line)) {
            lost_ += *lost;
            uncounted_losses_ += *lost == 0 ? 1 : 0;
            operation = {.op = Op::lost, .time = time_, .count = *lost};
            validate(operation, time_);
            return true;
        } else {
            const bool is_heading = line.starts_with('#') || line.empty() || line.starts_with("cpus=");
            if (!is_heading && other_lines_++ == 0) first_other_line_ = file_.line_number();
            return false;
        }
        read_prefix(event->prefix, operation);
        validate(operation, time_);
        time_ = operation.time;
        return true;
    }

    void read_prefix(std::string_view prefix, Operation& operation) {
        operation.time = time_;
        const std::string_view stamp = take_last_word(prefix);
        const std::size_t open = prefix.rfind('[');
        if (open == npos || !stamp.ends_with(':')) {
            ++without_prefix_;
            return;
        }
        prefix.remove_prefix(open + 1);
        operation.core = number(prefix.substr(0, prefix.find(']')), "the CPU");

        const std::uint64_t nanoseconds = parse_stamp(stamp.substr(0, stamp.size() - 1));
        if (!origin_) origin_ = nanoseconds;
        const std::uint64_t elapsed = nanoseconds - std::min(nanoseconds, *origin_);
        if (elapsed > latest_time.count() / 1000)
            throw Refusal("the time is more than 48 hours after the first event");
        // The CPUs' clocks may disagree a little; the file's order stands.
        operation.time = std::max(time_, Time{elapsed * 1000});
    }

    std::uint64_t parse_stamp(std::string_view stamp) {
        constexpr std::size_t digits = 9;
        const std::size_t point = stamp.find('.');
        if (point == npos) {
            counter_clock_ = true;
            return number(stamp, "the time");
        }
        std::string fraction(stamp.substr(point + 1));
        fraction.resize(digits, '0');
        return (number(stamp.substr(0, point), "the time") * 1'000'000'000) +
               number(fraction, "the time's fraction");
    }

    InputFile& file_;
    Header header_{.from_capture = true};
    std::optional<std::uint64_t> origin_;
    Time time_{};
    std::uint64_t mappings_ = 0;
    std::uint64_t lost_ = 0;
    std::uint64_t uncounted_losses_ = 0;
    std::uint64_t other_lines_ = 0;
    std::uint64_t first_other_line_ = 0;
    std::uint64_t without_prefix_ = 0;
    bool counter_clock_ = false;
    bool last_line_cut_ = false;
};

}  // namespace

std::unique_ptr<Source> read_ftrace(InputFile& file) {
    return std::make_unique<FtraceReader>(file);
}

}  // namespace iommusim::trace
