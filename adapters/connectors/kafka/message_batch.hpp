#pragma once

#include "engine/store/pack.hpp"

namespace whilst::kafka {

/// A message that is to be written.
struct OutgoingMessage {
  enum class Kind : std::uint8_t { keyed, unkeyed, cti };

  Kind kind = Kind::unkeyed;
  std::string_view key{};
  std::string_view value{};

  bool has_key() const { return kind == Kind::keyed; }
  auto fields() { return std::tie(kind, key, value); }
};

/// Some of an output's messages, in order.
struct MessageBatch {
  /// Avro's, or nothing. The values then lack its number.
  std::string schema{};
  std::uint64_t count = 0;
  /// One packed OutgoingMessage after another.
  std::string bytes{};

  void add(const OutgoingMessage& message) {
    Packer out;
    std::swap(out.bytes(), bytes);
    bytes = std::move(out(message).bytes());
    ++count;
  }
  template <class Take>
  void for_each(Take take) const {
    for (Unpacker in(bytes); !in.is_done();) take(in.take<OutgoingMessage>());
  }
  auto fields() { return std::tie(schema, count, bytes); }
};

}  // namespace whilst::kafka
