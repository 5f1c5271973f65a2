#include "adapters/formats/json/json_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <whilst/error.hpp>

#include "adapters/formats/records/record_parser.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Kind = PathStep::Kind;

std::size_t after_spaces(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(" \t\r\n", at), text.size());
}

[[noreturn]] void fail_at(std::string_view rest, std::string_view expected) {
  throw RunError(fmt::format("not valid JSON: expected {}, found {}", expected,
                             quote(rest.substr(0, rest.find_first_of("\r\n")))));
}

void check_value_begins(std::string_view rest) {
  if (std::string_view("{[\"-0123456789tfn").find(rest[0]) == std::string_view::npos)
    fail_at(rest, "a value");
}

std::string canonical(std::string_view json) {
  std::string text;
  const std::string_view problem = canonicalize_json(json, text);
  if (!problem.empty())
    throw RunError(
        fmt::format("{} {}", quote(json), is_utf8(json) ? problem : "is " + std::string(kNotUtf8)));
  return text;
}

bool matches(const PathStep& step, std::string_view name) {
  if (step.kind == Kind::key) return step.key == name;
  return step.kind != Kind::index || std::to_string(step.index) == name;
}

}  // namespace

std::optional<std::string_view> JsonRows::next(TextBuffer& buffer) {
  for (bool goes_on = true; goes_on;) {
    if (state_ == State::between_values) {
      goes_on = find_value(buffer);
    } else if (state_ == State::off_path) {
      goes_on = skip_value(buffer);
    } else if (step_ < layout_->steps().size()) {
      goes_on = enter_value(buffer);
    } else {
      const std::string_view text = buffer.unread();
      const std::optional<std::size_t> length = value_length(text, buffer.ended());
      if (!length) break;
      buffer.consume(*length);
      state_ = State::between_values;
      return text.substr(0, *length);
    }
  }
  if (buffer.ended() && (!open_.empty() || state_ != State::between_values)) {
    throw RunError("not valid JSON: the text ends before its last array, object or string does");
  }
  return std::nullopt;
}

/// Only the end of the input shows where a number or a word ends that stands last.
std::optional<std::size_t> JsonRows::value_length(std::string_view text, bool ended) {
  const std::optional<std::size_t> length = scanner_.length(text);
  if (length || !ended || !open_.empty() || text.find_first_of("{[\"") == 0) return length;
  scanner_ = {};
  return text.size();
}

std::optional<JsonRows::Lead> JsonRows::read_lead(std::string_view text,
                                                  const Container& container) {
  std::size_t at = after_spaces(text, 0);
  if (at == text.size()) return std::nullopt;
  if (text[at] == (container.is_object ? '}' : ']')) return Lead{at + 1, true};
  if (container.items > 0) {
    if (text[at] != ',')
      fail_at(text.substr(at), container.is_object ? "`,` or `}`" : "`,` or `]`");
    at = after_spaces(text, at + 1);
  }
  Lead lead{0, false, std::to_string(container.items)};
  if (container.is_object && at < text.size()) {
    if (text[at] != '"') fail_at(text.substr(at), "a key in double quotes");
    const std::optional<std::size_t> length = JsonScanner().length(text.substr(at));
    if (!length) return std::nullopt;
    lead.name = canonical(text.substr(at, *length));
    at = after_spaces(text, at + *length);
    if (at < text.size() && text[at] != ':') fail_at(text.substr(at), "`:`");
    at = after_spaces(text, at + 1);
  }
  if (at == text.size()) return std::nullopt;
  check_value_begins(text.substr(at));
  lead.bytes = at;
  return lead;
}

bool JsonRows::find_value(TextBuffer& buffer) {
  buffer.consume(after_spaces(buffer.unread(), 0));
  if (buffer.unread().empty()) return false;
  if (open_.empty()) {
    check_value_begins(buffer.unread());
    saw_document_ = true;
    step_ = 0;
    state_ = State::on_path;
    return true;
  }
  Container& container = open_.back();
  const std::optional<Lead> lead = read_lead(buffer.unread(), container);
  if (!lead) return false;
  buffer.consume(lead->bytes);
  if (lead->closes) {
    open_.pop_back();
    return true;
  }
  ++container.items;
  step_ = container.step + 1;
  state_ = matches(layout_->steps()[container.step], lead->name) ? State::on_path : State::off_path;
  return true;
}

bool JsonRows::skip_value(TextBuffer& buffer) {
  const std::string_view text = buffer.unread();
  const std::optional<std::size_t> length = value_length(text, buffer.ended());
  if (length) {
    buffer.consume(*length);
    state_ = State::between_values;
  } else if (text.size() > 1) {
    scanner_.drop(text.size() - 1);
    buffer.consume(text.size() - 1);
  }
  return length.has_value();
}

bool JsonRows::enter_value(TextBuffer& buffer) {
  const char first = buffer.unread()[0];
  saw_parent_ |= step_ + 1 == layout_->steps().size();
  if (layout_->steps()[step_].kind == Kind::any_if_array && first != '[') {
    const bool is_absent = first == 'n' && step_ > 0;
    ++step_;
    if (is_absent) state_ = State::off_path;
  } else if (first != '[' && first != '{') {
    state_ = State::off_path;
  } else {
    if (!read_parent_fields(buffer)) return false;
    open_.push_back({first == '{', step_});
    buffer.consume(1);
    state_ = State::between_values;
  }
  return true;
}

/// Reads on into the container at hand until it has them all, and consumes nothing.
bool JsonRows::read_parent_fields(const TextBuffer& buffer) {
  const PathTree& wanted = layout_->tree_at(step_);
  if (wanted.empty()) return true;
  const std::string_view text = buffer.unread();
  if (!ahead_) {
    ahead_ = LookAhead{{text[0] == '{', step_}};
    values_->clear(step_);
  }
  while (ahead_->found.size() < wanted.children.size()) {
    if (text.size() > kMaxLookAhead)
      throw RunError(
          "a PATH reads a parent's field that is not within its first GiB, which is the limit");
    const std::optional<Lead> lead = read_lead(text.substr(ahead_->offset), ahead_->container);
    if (!lead) return false;
    if (lead->closes) break;
    const std::string_view rest = text.substr(ahead_->offset + lead->bytes);
    const std::optional<std::size_t> length = scanner_.length(rest);
    if (!length) return false;
    if (const auto child = wanted.children.find(lead->name); child != wanted.children.end()) {
      values_->read(child->second, canonical(rest.substr(0, *length)));
      ahead_->found.insert(lead->name);
    }
    ahead_->offset += lead->bytes + *length;
    ++ahead_->container.items;
  }
  ahead_.reset();
  return true;
}

}  // namespace whilst
