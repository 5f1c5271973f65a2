#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace whilst {

inline constexpr std::array<std::string_view, 8> kSeverities = {
    "emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"};

/// The parts of one message. One that it lacks is empty.
struct SyslogMessage {
  /// Eight times the facility, plus the severity. Files usually leave it out.
  std::optional<unsigned> priority{};
  std::string_view time{};
  std::string_view host{};
  std::string_view app{};
  std::string_view pid{};
  std::string_view id{};
  /// RFC 5424's structured data, as a JSON object with one for each element.
  std::string data{};
  std::string_view text{};
};

/// By RFC 5424, or else RFC 3164. As the latter asks, whatever fits neither is all text.
SyslogMessage parse_syslog(std::string_view message);

}  // namespace whilst
