#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace iommusim::report {

std::string to_json(const Record& record);
std::string to_json(const Record& record, const std::vector<std::string>& notes);
std::string to_json(const std::vector<Record>& records);
std::string to_json(const Report& report);
std::string to_json(const std::vector<Report>& reports);

Report report_from_json(const std::string& text);

}  // namespace iommusim::report
