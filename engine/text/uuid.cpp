#include <algorithm>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <charconv>
#include <whilst/scalars.hpp>

namespace whilst {

Uuid Uuid::random() {
  Uuid uuid;
  std::ranges::copy(boost::uuids::random_generator()(), uuid.bytes.begin());
  return uuid;
}

std::optional<Uuid> Uuid::parse(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  Uuid uuid;
  for (std::size_t i = 0; i < uuid.bytes.size(); ++i, text.remove_prefix(2)) {
    if (i > 0 && i % 2 == 0 && text.starts_with('-')) text.remove_prefix(1);
    if (text.size() < 2) return std::nullopt;
    if (std::from_chars(text.data(), text.data() + 2, uuid.bytes.at(i), 16).ptr != text.data() + 2)
      return std::nullopt;
  }
  return text.empty() ? std::optional(uuid) : std::nullopt;
}

std::string Uuid::to_string() const {
  boost::uuids::uuid uuid{};
  std::ranges::copy(bytes, uuid.begin());
  return boost::uuids::to_string(uuid);
}

}  // namespace whilst
