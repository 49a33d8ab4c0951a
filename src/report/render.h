#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/report.h"

namespace iommusim::report {

enum class Format : std::uint8_t { table, json, csv };

/// CSV has no place for notes, so a caller that prints CSV shows them elsewhere.
std::string render(const Report& report, Format format);
std::string render(const Record& record, const std::vector<std::string>& notes, Format format);
/// Records that have the same names.
std::string render(const std::vector<Record>& records, Format format);
/// Runs side by side, which differ in the value of `key`.
std::string render_comparison(const std::string& key, const std::vector<Report>& reports, Format format);

}  // namespace iommusim::report
