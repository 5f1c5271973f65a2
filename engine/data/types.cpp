#include <fmt/core.h>

#include <whilst/types.hpp>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::string string_literal(std::string_view text) {
  std::string literal = "'";
  for (const char c : text) literal.append(c == '\'' ? 2 : 1, c);
  return literal + "'";
}

}  // namespace

std::string_view type_name(Type type) {
  switch (type) {
    case Type::null: break;
    case Type::boolean: return "BOOL";
    case Type::integer: return "INT";
    case Type::real: return "DOUBLE";
    case Type::string: return "STRING";
    case Type::timestamp: return "TIMESTAMP";
    case Type::duration: return "DURATION";
    case Type::json: return "JSON";
  }
  return "NULL";
}

std::string Value::to_sql() const {
  switch (is_null_ ? Type::null : type_) {
    case Type::null: break;
    case Type::boolean: return boolean() ? "true" : "false";
    case Type::integer: return std::to_string(word_);
    case Type::real: return written(write_real, real());
    case Type::string:
    case Type::json: return string_literal(text_);
    case Type::timestamp: return fmt::format("TIMESTAMP '{}'", written(write_timestamp, word_));
    case Type::duration: return format_duration(word_);
  }
  return "NULL";
}

std::string Reject::message() const {
  if (input.empty()) return reason;
  const std::string name = fmt::format("input {}", quote(input));
  if (line == 0) return fmt::format("{}: {}", name, reason);
  if (source.empty()) return fmt::format("{}, line {}: {}", name, line, reason);
  return fmt::format("{}:{}: {}: {}", printable(source), line, name, reason);
}

}  // namespace whilst
