#include "adapters/connectors/columns/folder_keys.hpp"

#include <fmt/core.h>

#include <charconv>

#include "engine/store/frames.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::string_view kNullKey = "__HIVE_DEFAULT_PARTITION__";
/// Each is followed by the folder's name.
constexpr const char* kTypeOfKey = "whilst:type:";
constexpr const char* kValueOfKey = "whilst:value:";

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 1] + 2, byte, 16).ptr == &text[at + 1] + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return is_utf8(plain) ? plain : std::string(text);
}

/// So that no value can lead out of the folder, or be taken for a null.
std::string percent_encoded(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' ||
                          c == '_' || c == '.' || (c & 0x80) != 0;
    const bool is_null_word = safe.empty() && (text == "NULL" || text == kNullKey);
    safe += is_plain && !is_null_word ? std::string(1, c)
                                      : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return safe;
}

}  // namespace

std::vector<FolderKey> keys_in(const std::filesystem::path& file, const ArrowType& stored) {
  std::vector<FolderKey> keys;
  for (const std::string folder : file.parent_path()) {
    const std::size_t equals = folder.find('=');
    if (equals == std::string::npos || equals == 0) continue;
    const std::string value = folder.substr(equals + 1);
    FolderKey& key = keys.emplace_back(percent_decoded(folder.substr(0, equals)), std::nullopt);
    if (value != kNullKey && value != "NULL") key.value = percent_decoded(value);
    if (const auto whole = stored.metadata.find(kValueOfKey + folder);
        whole != stored.metadata.end())
      key.value = whole->second;
    if (const auto format = stored.metadata.find(kTypeOfKey + folder);
        format != stored.metadata.end())
      key.type = ArrowType{format->second}.type();
  }
  return keys;
}

std::string folder_for(const std::string& key, const Value& value, ArrowType& stored) {
  constexpr std::size_t kLongestName = 255;
  const std::string text =
      value.type() == Type::json ? value.string() : json_unquoted(to_json(value));
  const auto spelt = [&](std::string_view part) {
    return fmt::format("{}={}", percent_encoded(key), percent_encoded(part));
  };
  std::string folder = value.is_null() ? spelt("") + std::string(kNullKey) : spelt(text);
  if (folder.size() > kLongestName) {
    std::size_t kept = std::min<std::size_t>(text.size(), 48);
    while (kept < text.size() && is_continuation(text[kept])) ++kept;
    folder = fmt::format("{}...{:016x}", spelt(text.substr(0, kept)), checksum(text));
    stored.metadata[kValueOfKey + folder] = text;
  }
  // Arrow's format says all of the type but that it is JSON or a UUID, which read back as text.
  stored.metadata[kTypeOfKey + folder] =
      value.type() == Type::uuid ? "U"
                                 : ArrowType::of({{key, value.type()}}, "").children[0].format;
  return folder;
}

}  // namespace whilst
