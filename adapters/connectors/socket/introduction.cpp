#include "adapters/connectors/socket/introduction.hpp"

#include <nlohmann/json.hpp>

namespace whilst::serve {
namespace {

constexpr std::size_t kMostIntroductionBytes = 4096;
/// With a byte order mark.
constexpr std::string_view kBlanks = " \t\r\n\xEF\xBB\xBF";

}  // namespace

bool may_be_unfinished_introduction(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kBlanks);
  return text.size() <= kMostIntroductionBytes &&
         (first == std::string_view::npos ||
          (text[first] == '{' && text.find('\n', first) == std::string_view::npos));
}

std::optional<Numbering> take_introduction(std::string& text) {
  const std::size_t first = std::min(text.find_first_not_of(kBlanks), text.size());
  const std::string_view line =
      std::string_view(text).substr(first, text.find('\n', first) - first);
  if (!line.starts_with('{') || line.size() > kMostIntroductionBytes) return std::nullopt;
  const auto fields = nlohmann::json::parse(line, nullptr, false);
  if (!fields.contains("$sender") && !fields.contains("$seq")) return std::nullopt;
  const nlohmann::json name = fields.value("$sender", nlohmann::json());
  const nlohmann::json next = fields.value("$seq", nlohmann::json());
  if (!name.is_string() || name.get<std::string>().empty() ||
      name.get<std::string>().size() > Receipts::kMostNameBytes)
    throw RunError("`$sender` must be a name of 1 to 256 bytes");
  if (!next.is_number_unsigned() || next.get<std::uint64_t>() > INT64_MAX)
    throw RunError(
        "`$seq` must be the number of the next record, a whole number from 0 to 2^63 - 1");
  if (fields.size() > 2)
    throw RunError("`$sender` and `$seq` need a line of their own, before the records");
  text.erase(0, first + line.size());
  return Numbering{Numbering::Kind::sender, name.get<std::string>(), next.get<std::uint64_t>()};
}

}  // namespace whilst::serve
