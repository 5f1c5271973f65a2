#include "adapters/formats/prometheus/sample.hpp"

#include <algorithm>

#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst::prometheus {
namespace {

/// One for each byte, which is set if that may stand in a name with no quotes.
constexpr std::array<bool, 256> kIsBare = [] {
  std::array<bool, 256> table{};
  for (std::size_t c = '!'; c < table.size(); ++c)
    table.at(c) =
        std::string_view("\"#,=\\{}").find(static_cast<char>(c)) == std::string_view::npos;
  return table;
}();

constexpr std::array<bool, 256> kIsUnescaped = [] {
  std::array<bool, 256> table{};
  for (std::size_t c = ' '; c < table.size(); ++c) table.at(c) = c != '"' && c != '\\';
  return table;
}();

bool is_bare(char c) { return kIsBare[static_cast<unsigned char>(c)]; }
bool needs_escape(char c) { return !kIsUnescaped[static_cast<unsigned char>(c)]; }

void append_quoted(std::string& text, std::string_view value) {
  text += '"';
  if (std::ranges::none_of(value, needs_escape)) {
    text += value;
  } else {
    for (const char c : value) {
      if (c == '"' || c == '\\' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
  }
  text += '"';
}

/// Nearly every series needs no more quotes or escapes. Adds nothing, and is false, for any other.
bool append_plain_series(std::string& text, std::string_view name,
                         const std::vector<Label>& labels) {
  const std::size_t first = text.size();
  std::size_t size = name.size() + (labels.empty() ? 0 : 1);
  for (const Label& label : labels) size += label.name.size() + label.value.size() + 4;
  text.resize(first + size);
  char* out = &text[first];
  bool is_plain = true;
  const auto copy = [&](std::string_view part, const std::array<bool, 256>& is_allowed) {
    is_plain &= !part.empty();
    for (const char c : part) is_plain &= is_allowed[static_cast<unsigned char>(*out++ = c)];
  };
  copy(name, kIsBare);
  for (const Label& label : labels) {
    *out++ = &label == labels.data() ? '{' : ',';
    copy(label.name, kIsBare);
    out = std::ranges::copy(std::string_view("=\""), out).out;
    copy(label.value, kIsUnescaped);
    *out++ = '"';
  }
  if (!labels.empty()) *out = '}';
  if (!is_plain) text.resize(first);
  return is_plain;
}

bool is_in_order(const std::vector<Label>& labels) {
  return std::ranges::adjacent_find(labels, std::greater_equal(), &Label::name) == labels.end() &&
         std::ranges::none_of(labels, [](const Label& label) { return label.value.empty(); });
}

/// In milliseconds, or if it has a point, in seconds as OpenMetrics has it.
std::optional<Time> time_of_stamp(std::string_view stamp) {
  Time time = 0;
  const auto [past, error] = std::from_chars(stamp.begin(), stamp.end(), time);
  if (error == std::errc() && past == stamp.end())
    return __builtin_mul_overflow(time, 1'000'000, &time) ? std::nullopt : std::optional(time);
  const Parsed seconds = parse_scaled(stamp, 1'000'000'000);
  return seconds.has_value() ? std::optional(seconds.value) : std::nullopt;
}

}  // namespace

std::string as_name(std::string_view text) {
  std::string name = text.empty() || is_digit(text[0]) ? "_" : "";
  for (const char c : text) name += is_name_character(c) ? c : '_';
  return name;
}

bool put_in_order(std::vector<Label>& labels) {
  if (is_in_order(labels)) return true;
  std::erase_if(labels, [](const Label& label) { return label.value.empty(); });
  std::ranges::sort(labels, {}, &Label::name);
  return is_in_order(labels);
}

void append_series(std::string& text, std::string_view name, const std::vector<Label>& labels) {
  if (append_plain_series(text, name, labels)) return;
  const bool is_name_bare = !name.empty() && std::ranges::all_of(name, is_bare);
  if (is_name_bare) text += name;
  if (is_name_bare && labels.empty()) return;
  text += '{';
  if (!is_name_bare && !name.empty()) append_quoted(text, name);
  for (const Label& label : labels) {
    if (text.back() != '{') text += ',';
    if (!label.name.empty() && std::ranges::all_of(label.name, is_bare)) {
      text += label.name;
    } else {
      append_quoted(text, label.name);
    }
    text += '=';
    append_quoted(text, label.value);
  }
  text += '}';
}

inline bool Sample::take(char c) {
  if (!rest_.empty() && rest_[0] != c) skip_blanks();
  const bool is_there = rest_.starts_with(c);
  rest_.remove_prefix(is_there ? 1 : 0);
  return is_there;
}

void Sample::skip_blanks() {
  for (; rest_.starts_with(' ') || rest_.starts_with('\t'); is_plain_ = false)
    rest_.remove_prefix(1);
}

std::string_view Sample::take_word() {
  const std::string_view word(rest_.begin(),
                              std::ranges::find_if_not(rest_, [](char c) { return is_bare(c); }));
  rest_.remove_prefix(word.size());
  return word;
}

std::optional<std::string_view> Sample::take_quoted() {
  if (!take('"')) return std::nullopt;
  const std::string_view plain(rest_.begin(),
                               std::ranges::find_if(rest_, [](char c) { return needs_escape(c); }));
  rest_.remove_prefix(plain.size());
  if (rest_.starts_with('"')) {
    rest_.remove_prefix(1);
    return plain;
  }
  is_plain_ = false;
  std::string& text = unescaped_.emplace_back(plain);
  for (; !rest_.empty() && rest_[0] != '"'; rest_.remove_prefix(1)) {
    const bool is_escape = rest_[0] == '\\' && rest_.find_first_of("\\\"n", 1) == 1;
    if (is_escape) rest_.remove_prefix(1);
    text += is_escape && rest_[0] == 'n' ? '\n' : rest_[0];
  }
  return take('"') ? std::optional<std::string_view>(text) : std::nullopt;
}

/// From after the opening brace. A quoted name with no value is the metric's.
bool Sample::take_labels() {
  do {
    if (take('}')) {
      is_plain_ = false;
      return true;
    }
    const bool is_quoted = rest_.starts_with('"');
    is_plain_ &= !is_quoted;
    const std::optional<std::string_view> key = is_quoted ? take_quoted() : take_word();
    if (!key || (key->empty() && !is_quoted)) return false;
    if (take('=')) {
      const std::optional<std::string_view> text = take_quoted();
      if (!text) return false;
      labels.push_back({*key, *text});
    } else if (is_quoted && name.empty()) {
      name = *key;
    } else {
      return false;
    }
  } while (take(','));
  return take('}');
}

std::string_view Sample::parse(std::string_view line) {
  constexpr std::string_view kMalformed = R"(expected a sample such as `name{label="text"} 1.5`)";
  rest_ = line;
  is_plain_ = true;
  labels.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  name = take_word();
  const bool has_braces = trim(rest_).starts_with('{');
  if (has_braces ? !take('{') || !take_labels() : name.empty()) return kMalformed;
  plain_series = is_plain_ && is_in_order(labels) ? line.substr(0, line.size() - rest_.size()) : "";
  if (plain_series.empty() && !put_in_order(labels)) return "two labels have the same name";
  skip_blanks();
  value = take_word();
  skip_blanks();
  const std::string_view stamp = take_word();
  skip_blanks();
  time = time_of_stamp(stamp);
  // OpenMetrics may go on with an exemplar.
  if (value.empty() || (!rest_.empty() && rest_[0] != '#')) return kMalformed;
  return time || stamp.empty() ? "" : "the timestamp is not in milliseconds, or is out of range";
}

}  // namespace whilst::prometheus
