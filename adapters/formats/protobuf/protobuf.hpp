#pragma once

#include <bit>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <whilst/error.hpp>

namespace whilst {

struct ProtoField {
  std::uint32_t number = 0;
  /// One of these is set, by the wire type.
  std::uint64_t word = 0;
  std::string_view bytes{};
  bool has_bytes = false;

  std::int64_t integer() const { return static_cast<std::int64_t>(word); }
  double real() const { return std::bit_cast<double>(word); }
};

/// Throws RunError if the message is malformed.
template <class Take>
void for_each_field(std::string_view message, const Take& take) {
  using Wire = protozero::pbf_wire_type;
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
      ProtoField field{reader.tag()};
      if (reader.wire_type() == Wire::length_delimited) {
        const protozero::data_view view = reader.get_view();
        field.bytes = {view.data(), view.size()};
        field.has_bytes = true;
      } else if (reader.wire_type() == Wire::varint) {
        field.word = reader.get_uint64();
      } else {
        field.word =
            reader.wire_type() == Wire::fixed64 ? reader.get_fixed64() : reader.get_fixed32();
      }
      take(field);
    }
  } catch (const protozero::exception&) {
    throw RunError("it is malformed protobuf");
  }
}

}  // namespace whilst
