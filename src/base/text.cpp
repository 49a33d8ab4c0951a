#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <numeric>

namespace iommusim {
namespace {

bool is_blank(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

char lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 'a' - 'A') : letter;
}

bool same_letter(char left, char right) {
    const auto fold = [](char letter) { return letter == '-' ? '_' : lower(letter); };
    return fold(left) == fold(right);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t column = 1; column < row.size(); ++column) {
            const std::size_t replaced = diagonal + (same_letter(letter, to[column - 1]) ? 0 : 1);
            diagonal = row[column];
            row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

std::string lower_case(std::string_view text) {
    std::string result(text);
    std::ranges::transform(result, result.begin(), lower);
    return result;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
    std::string result;
    for (const std::string& item : items) {
        if (&item != items.data()) result += separator;
        result += item;
    }
    return result;
}

std::string_view take_word(std::string_view& text) {
    text = trim(text);
    const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
    text.remove_prefix(word.size());
    return word;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
    const bool hex = text.starts_with("0x") || text.starts_with("0X");
    if (hex) text.remove_prefix(2);
    std::uint64_t value = 0;
    const char* end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value, hex ? 16 : 10);
    if (error != std::errc{} || stop != end) return std::nullopt;
    return value;
}

bool same_name(std::string_view left, std::string_view right) {
    return std::ranges::equal(left, right, same_letter);
}

std::string quote(std::string_view text) {
    constexpr std::size_t longest = 60;
    std::string shown(text.substr(0, longest));
    std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return "'" + shown + (text.size() > longest ? "...'" : "'");
}

std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& candidates) {
    constexpr std::size_t longest_word = 100;
    if (word.size() > longest_word) return std::nullopt;
    std::optional<std::string> best;
    std::size_t best_distance = std::max<std::size_t>(2, word.size() / 3) + 1;
    for (const std::string& candidate : candidates) {
        const std::size_t distance = edit_distance(word, candidate);
        if (distance < best_distance && distance < candidate.size()) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best;
}

std::string choose_from(std::string_view word, const std::vector<std::string>& candidates) {
    const auto guess = closest(word, candidates);
    return (guess ? "did you mean '" + *guess + "'? Choose from: " : "choose from: ") + join(candidates);
}

}  // namespace iommusim
