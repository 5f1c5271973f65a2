#include "adapters/formats/prometheus/remote_write.hpp"

#include <array>
#include <charconv>

#include "adapters/formats/prometheus/sample.hpp"
#include "adapters/formats/protobuf/protobuf.hpp"
#include "engine/text/numbers.hpp"

namespace whilst::prometheus {
namespace {

/// A NaN that no arithmetic gives.
constexpr std::uint64_t kStaleBits = 0x7ff0000000000002;

class WriteRequest {
 public:
  Translation translate(std::string_view message) {
    out_.lines.reserve(message.size() + message.size() / 8);
    // The rest is metadata, which says nothing that a row has.
    for_each_field(message, [&](const ProtoField& field) {
      if (field.number == 1) add_series(field.bytes);
    });
    return std::move(out_);
  }

 private:
  void add_series(std::string_view message) {
    name_ = {};
    labels_.clear();
    samples_.clear();
    for_each_field(message, [&](const ProtoField& field) {
      if (field.number == 1) add_label(field.bytes);
      if (field.number == 2) samples_.push_back(field.bytes);
      if (field.number == 3) ++out_.unsupported["exemplar"];
      if (field.number == 4) ++out_.unsupported["native histogram"];
    });
    // If two have one name, each of its lines is a bad record.
    put_in_order(labels_);
    for (const std::string_view sample : samples_) add_sample(sample);
  }

  void add_label(std::string_view message) {
    Label label;
    for_each_field(message, [&](const ProtoField& field) {
      if (field.number == 1) label.name = field.bytes;
      if (field.number == 2) label.value = field.bytes;
    });
    if (label.name == "__name__") {
      name_ = label.value;
    } else {
      labels_.push_back(label);
    }
  }

  void add_sample(std::string_view message) {
    ProtoField value;
    ProtoField time;
    for_each_field(message, [&](const ProtoField& field) {
      if (field.number == 1) value = field;
      if (field.number == 2) time = field;
    });
    append_series(out_.lines, name_, labels_);
    std::array<char, 2 * kMaxScalarText> numbers{' '};
    char* end = value.word == kStaleBits
                    ? std::ranges::copy(kStale, &numbers[1]).out
                    : std::to_chars(&numbers[1], &numbers[kMaxScalarText - 1], value.real()).ptr;
    *end++ = ' ';
    out_.lines.append(numbers.data(), write_integer(end, time.integer()));
    out_.end_line();
  }

  Translation out_;
  std::string_view name_;
  std::vector<Label> labels_;
  std::vector<std::string_view> samples_;
};

}  // namespace

Translation translate_write_request(std::string_view message) {
  return WriteRequest().translate(message);
}

}  // namespace whilst::prometheus
