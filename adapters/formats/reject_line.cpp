#include "adapters/formats/reject_line.hpp"

#include <array>
#include <nlohmann/json.hpp>

namespace whilst {

std::string reject_line(const Reject& reject) {
  using Tree = nlohmann::ordered_json;
  constexpr std::array kKinds = {"bad", "late", "adjusted"};
  const auto if_known = [&](const Tree& value) { return reject.input.empty() ? Tree() : value; };
  const Tree line = {
      {"input", if_known(reject.input)}, {"file", if_known(reject.source)},
      {"line", if_known(reject.line)},   {"kind", kKinds.at(static_cast<std::size_t>(reject.kind))},
      {"reason", reject.reason},         {"text", if_known(reject.text)}};
  return line.dump(-1, ' ', false, Tree::error_handler_t::replace) + '\n';
}

std::string reject_line(const Undelivered& record) {
  using Tree = nlohmann::ordered_json;
  const auto if_answered = [&](const Tree& value) { return record.status == 0 ? Tree() : value; };
  const Tree line = {{"output", record.output},
                     {"kind", "undelivered"},
                     {"reason", record.reason},
                     {"status", if_answered(record.status)},
                     {"reply", if_answered(record.reply)},
                     {"key", record.key},
                     {"text", record.text}};
  return line.dump(-1, ' ', false, Tree::error_handler_t::replace) + '\n';
}

std::string_view fate_of(const Reject& reject) {
  constexpr std::array kFates = {"skipped", "dropped", "adjusted"};
  return kFates.at(static_cast<std::size_t>(reject.kind));
}

}  // namespace whilst
