#include "engine/text/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace whilst {
namespace {

constexpr std::size_t kLongestQuote = 80;
constexpr std::size_t kLongestList = 24;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// The number of insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + change});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

/// U+0080 to U+009F, which some terminals obey.
bool starts_with_c1_control(std::string_view text) {
  return text.size() > 1 && text[0] == '\xC2' && is_continuation(text[1]) &&
         static_cast<unsigned char>(text[1]) < 0xA0;
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '\n' || byte == '\r' || byte == '\t') {
      result += '\\';
      result += "tn..r"[byte - '\t'];
    } else if (byte < ' ' || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (starts_with_c1_control(text.substr(i))) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++i]));
    } else {
      result += text[i];
    }
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  // fmt pads by display width, and no character is wider than twice its bytes.
  const std::size_t field = 2 * text.size() + 1;
  return field - (fmt::format("{:<{}}", text, field).size() - text.size());
}

std::string quote(std::string_view text) {
  if (text.size() <= kLongestQuote) return fmt::format("`{}`", printable(text));
  std::size_t cut = kLongestQuote;
  while (cut > 0 && is_continuation(text[cut])) --cut;
  return fmt::format("`{}…`", printable(text.substr(0, cut)));
}

std::string cut_short(std::string_view text) {
  constexpr std::size_t kMostBytes = 300;
  if (text.size() <= kMostBytes) return std::string(text);
  std::size_t cut = kMostBytes;
  while (cut > 0 && is_continuation(text[cut])) --cut;
  return std::string(text.substr(0, cut)) + "…";
}

std::string quote_list(std::span<const std::string> names, std::string_view conjunction) {
  const std::size_t shown = std::min(names.size(), kLongestList);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) list += i + 1 == names.size() ? fmt::format(" {} ", conjunction) : ", ";
    list += quote(names[i]);
  }
  if (shown < names.size()) list += fmt::format(" {} {} more", conjunction, names.size() - shown);
  return list;
}

std::string did_you_mean(std::string_view name, std::span<const std::string> candidates) {
  if (name.size() > kLongestQuote) return {};
  const std::string wanted = lower_case(name);
  std::size_t too_far = (wanted.size() + 1) / 3 + 1;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(wanted, lower_case(candidate));
    if (distance >= too_far) continue;
    too_far = distance;
    best = &candidate;
  }
  return best == nullptr ? "" : fmt::format("; did you mean {}?", quote(*best));
}

std::string suggest(std::string_view name, std::span<const std::string> candidates,
                    std::string_view intro) {
  std::string guess = did_you_mean(name, candidates);
  if (!guess.empty() || candidates.empty()) return guess;
  return fmt::format("; {} {}", intro, quote_list(candidates, "and"));
}

std::string place_in(std::string_view source, std::int64_t line) {
  if (source.ends_with('@')) return printable(source) + std::to_string(line);
  return line > 0 ? fmt::format("{}:{}", printable(source), line) : printable(source);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(std::size_t bytes) {
  constexpr double kKibi = 1024;
  const double kibibytes = static_cast<double>(bytes) / kKibi;
  return kibibytes < kKibi ? fmt::format("{:.1f} KiB", kibibytes)
                           : fmt::format("{:.1f} MiB", kibibytes / kKibi);
}

}  // namespace whilst
