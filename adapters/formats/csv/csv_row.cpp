#include "adapters/formats/csv/csv_row.hpp"

#include <algorithm>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

std::int64_t count_line_ends(std::string_view text) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n' || (text[i] == '\r' && !text.substr(i + 1).starts_with('\n'))) ++count;
  }
  return count;
}

}  // namespace

CsvRow::CsvRow(char delimiter) : delimiter_(delimiter) {
  for (const char c : {delimiter, '\r', '\n'}) ends_field_[static_cast<unsigned char>(c)] = true;
}

bool CsvRow::read(std::string_view text, bool ended) {
  fields_.clear();
  escaped_.clear();
  problem_ = {};
  lines_ = 1;
  if (text.empty()) return false;
  for (std::size_t at = 0;; ++at) {
    const std::size_t begin = at;
    while (at < text.size() && text[at] == ' ' && delimiter_ != ' ') ++at;
    if (at < text.size() && text[at] == '"') {
      const Outcome outcome = read_quoted(text, ended, at);
      if (outcome == Outcome::need_more) return false;
      if (outcome == Outcome::malformed) {
        lines_ = 1;
        return finish(text, ended, std::min(text.find_first_of("\r\n"), text.size()));
      }
    } else {
      while (at < text.size() && !ends_field_[static_cast<unsigned char>(text[at])]) ++at;
      fields_.push_back({at == begin ? Cell::Kind::no_value : Cell::Kind::text,
                         {text.data() + begin, at - begin}});
    }
    if (at == text.size() || text[at] != delimiter_) return finish(text, ended, at);
  }
}

/// From the opening quote to whatever ends the field.
CsvRow::Outcome CsvRow::read_quoted(std::string_view text, bool ended, std::size_t& at) {
  const std::size_t begin = at + 1;
  std::size_t closing = text.find('"', begin);
  for (; closing != kNone && text.substr(closing).starts_with("\"\"");
       closing = text.find('"', closing + 2)) {
    if (escaped_.empty() || escaped_.back() != fields_.size()) escaped_.push_back(fields_.size());
  }
  if (closing == kNone) {
    problem_ = "a quoted field is never closed";
    return ended || text.size() > RecordParser::kMaxRecordBytes ? Outcome::malformed
                                                                : Outcome::need_more;
  }
  fields_.push_back({Cell::Kind::text, text.substr(begin, closing - begin), true});
  lines_ += count_line_ends(fields_.back().text);
  for (at = closing + 1; at < text.size() && !ends_field_[static_cast<unsigned char>(text[at])];
       ++at) {
    if (text[at] == ' ') continue;
    problem_ = "a quoted field is not closed, or has a quote in it that is not doubled";
    return Outcome::malformed;
  }
  return Outcome::read;
}

bool CsvRow::finish(std::string_view text, bool ended, std::size_t at) {
  if (at == text.size() && !ended) return false;
  text_ = text.substr(0, at);
  bytes_ = std::min(at + (text.substr(at).starts_with("\r\n") ? 2 : 1), text.size());
  if (!escaped_.empty() && problem_.empty()) unescape();
  return true;
}

void CsvRow::unescape() {
  unescaped_.clear();
  unescaped_.reserve(text_.size());  // So that the views stay valid.
  for (const std::size_t field : escaped_) {
    const std::string_view quoted = fields_[field].text;
    const std::size_t begin = unescaped_.size();
    for (std::size_t i = 0; i < quoted.size(); i += quoted[i] == '"' ? 2 : 1)
      unescaped_.push_back(quoted[i]);
    fields_[field].text = {unescaped_.data() + begin, unescaped_.size() - begin};
  }
}

std::size_t CsvRow::width() const {
  std::size_t width = fields_.size();
  while (width > 0 && trim(fields_[width - 1].text).empty()) --width;
  return width;
}

}  // namespace whilst
