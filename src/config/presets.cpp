#include "config/presets.h"

#include <filesystem>

#include "base/text.h"

namespace iommusim::config {

std::vector<std::string> preset_names(std::string_view key) {
    std::vector<std::string> names;
    for (const auto& [file, text] : shipped_presets()) {
        const std::filesystem::path path(file);
        if (path.parent_path() == key) names.push_back(path.stem());
    }
    names.emplace_back(no_preset);
    return names;
}

bool is_preset_path(std::string_view value) {
    const std::string name = lower_case(value);
    return name.find('/') != std::string::npos || name.find(".yaml") != std::string::npos ||
           name.find(".yml") != std::string::npos;
}

}  // namespace iommusim::config
