#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace iommusim {

/// The value of a parameter or a metric. The empty state is "unset" or "does not apply".
using Value = std::variant<std::monostate, bool, std::uint64_t, double, std::string>;

inline bool is_null(const Value& value) {
    return std::holds_alternative<std::monostate>(value);
}

}  // namespace iommusim
