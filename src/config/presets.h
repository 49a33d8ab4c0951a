#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace iommusim::config {

/// Chooses no preset, which leaves the parameters' own defaults.
inline constexpr std::string_view no_preset = "custom";

/// The text of each file in configs/presets/, by its path there: `KEY/NAME.yaml`.
const std::map<std::string, std::string_view>& shipped_presets();

/// The values that the preset key `key` takes, besides a path.
std::vector<std::string> preset_names(std::string_view key);

/// Whether a preset key's value is the path of the user's own preset.
bool is_preset_path(std::string_view value);

}  // namespace iommusim::config
