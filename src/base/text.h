#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iommusim {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

/// Removes the first blank-separated word from `text` and returns it.
std::string_view take_word(std::string_view& text);

/// A whole number in decimal, or in hex after `0x`.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

/// Whether two names differ only in case and in `-` against `_`.
bool same_name(std::string_view left, std::string_view right);

/// The user's text in quotes, cut short and without control characters, for a message.
std::string quote(std::string_view text);

/// The candidate that `word` is most likely a misspelling of.
std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& candidates);

/// The end of a message about an unknown word: a suggestion if there is one, and the valid words.
std::string choose_from(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace iommusim
