#include "report/json.h"

#include <nlohmann/json.hpp>

namespace iommusim::report {
namespace {

using Json = nlohmann::ordered_json;

Json encode(const Value& value) {
    if (const auto* flag = std::get_if<bool>(&value)) return *flag;
    if (const auto* count = std::get_if<std::uint64_t>(&value)) return *count;
    if (const auto* real = std::get_if<double>(&value)) return *real;
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
    return nullptr;
}

Json encode(const Record& record) {
    Json object = Json::object();
    for (const auto& [name, value] : record) object[name] = encode(value);
    return object;
}

Json encode(const Record& record, const std::vector<std::string>& notes) {
    Json object = encode(record);
    object["notes"] = notes;
    return object;
}

Json encode(const Report& report) {
    Record metrics;
    for (const Metric* metric : Metric::all())
        metrics.emplace_back(metric->name(), report.metrics.get(*metric));
    return {{"format_version", format_version},
            {"metrics", encode(metrics)},
            {"config", encode(report.config)},
            {"meta", encode(report.meta, report.notes)}};
}

template <class Item>
Json encode_all(const std::vector<Item>& items) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(encode(item));
    return array;
}

Value decode(const Json& json) {
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number_unsigned()) return json.get<std::uint64_t>();
    if (json.is_number()) return json.get<double>();
    if (json.is_string()) return json.get<std::string>();
    return {};
}

Record decode_record(const Json& object) {
    Record record;
    for (const auto& item : object.items()) {
        if (item.value().is_primitive()) record.emplace_back(item.key(), decode(item.value()));
    }
    return record;
}

// File names need not be UTF-8, and JSON must be.
std::string dump(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string to_json(const Record& record) {
    return dump(encode(record));
}
std::string to_json(const Record& record, const std::vector<std::string>& notes) {
    return dump(encode(record, notes));
}
std::string to_json(const std::vector<Record>& records) {
    return dump(encode_all(records));
}
std::string to_json(const Report& report) {
    // With a line for each number, the details would bury the rest.
    std::string text = dump(encode(report));
    text.resize(text.rfind("\n}"));
    return text + ",\n  \"details\": " + Json(report.metrics.details()).dump() + "\n}\n";
}
std::string to_json(const std::vector<Report>& reports) {
    return dump(encode_all(reports));
}

Report report_from_json(const std::string& text) {
    const Json json = Json::parse(text);
    Report report{.config = decode_record(json.at("config")),
                  .meta = decode_record(json.at("meta")),
                  .notes = json.at("meta").at("notes").get<std::vector<std::string>>()};
    for (const Metric* metric : Metric::all()) {
        report.metrics.set(*metric, decode(json.at("metrics").value(metric->name(), Json{})));
    }
    return report;
}

}  // namespace iommusim::report
