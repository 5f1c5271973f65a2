#pragma once

#include <cstdint>
#include <string>
#include <tuple>

namespace whilst::sql {

/// A field of an input that became its lifetimes. It is stored as one string: the name, and for any
/// but a start a zero byte and the role.
class TimeColumn {
 public:
  enum class Role : std::uint8_t { start, end, length };

  TimeColumn() = default;
  TimeColumn(std::string name, Role role) : text_(std::move(name)) {
    if (role != Role::start) text_.append({'\0', static_cast<char>(role)});
  }

  std::string_view name() const { return std::string_view(text_).substr(0, text_.find('\0')); }
  Role role() const {
    return name().size() == text_.size() ? Role::start : static_cast<Role>(text_.back());
  }

  auto fields() { return std::tie(text_); }

 private:
  std::string text_;
};

}  // namespace whilst::sql
