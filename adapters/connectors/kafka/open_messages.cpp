#include "adapters/connectors/kafka/open_messages.hpp"

#include <fmt/core.h>

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "engine/store/frames.hpp"
#include "engine/text/numbers.hpp"

// An Avro edge begins with its kind, its start and its end. Those are turned into delimited text,
// and the bytes of the values are left as they are. Each field is a union: 0 is null, and 1 is
// followed by the value. Numbers are spelt as protobuf's signed ones.

namespace whilst::kafka {
namespace {

std::string avro_long(std::int64_t value) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, protozero::encode_zigzag64(value));
  return bytes;
}

std::int64_t take_avro_long(std::string_view& datum) {
  const char* next = datum.data();
  const std::uint64_t word = protozero::decode_varint(&next, next + datum.size());
  datum.remove_prefix(next - datum.data());
  return protozero::decode_zigzag64(word);
}

std::string avro_text_field(std::string_view text) {
  return (avro_long(1) + avro_long(std::ssize(text))).append(text);
}

std::string take_avro_time(std::string_view& datum) {
  return take_avro_long(datum) == 0 ? "" : std::to_string(take_avro_long(datum));
}

}  // namespace

OpenMessages::OpenMessages(const OutputFormat& format, const MessageEncoder& encoder) {
  std::optional<OpenRecords> records = OpenRecords::of(format);
  if (!records) return;
  if (const AvroWriter* avro = encoder.avro()) {
    const RecordLayout& layout = format.layout();
    schema_ = avro->schema();
    label_ = layout.label ? avro_text_field(*layout.label) : "";
    unit_ = layout.time_kind == TimeKind::calendar ? avro->unit() : 1;
    records = OpenRecords::of_numbers(layout.time_kind, unit_);
  }
  records_ = {*records};
  spelling_ = checksum(pack(*this, encoder.key_columns()));
}

void OpenMessages::see(const MessageBatch& batch) {
  if (records_.empty() || batch.schema != schema_) return;
  batch.for_each([&](const OutgoingMessage& message) {
    const std::string text = schema_.empty() ? "" : text_of_avro(message.value);
    const OpenRecords::Key key = message.has_key() ? OpenRecords::Key(message.key) : std::nullopt;
    has_overflowed_ |= !records_[0].see_record(schema_.empty() ? message.value : text, key, kMost);
  });
}

MessageBatch OpenMessages::end_all(Time now, Time cti) {
  using Kind = OutgoingMessage::Kind;
  MessageBatch ends{schema_};
  for (OpenRecords& records : records_) {
    records.see_cti(cti);
    records.end_each(now, [&](std::string_view text, OpenRecords::Key key) {
      const std::string value = schema_.empty() ? std::string(text) : avro_of_end(text);
      ends.add({key ? Kind::keyed : Kind::unkeyed, key.value_or(""), value});
    });
  }
  has_overflowed_ = false;
  return ends;
}

std::string OpenMessages::text_of_avro(std::string_view datum) const {
  datum.remove_prefix(label_.size());
  take_avro_long(datum);
  const auto size = static_cast<std::size_t>(take_avro_long(datum));
  const std::string_view edge = datum.substr(0, size);
  datum.remove_prefix(size);
  const std::string start = take_avro_time(datum);
  const std::string end = take_avro_time(datum);
  return fmt::format("{},{},{},{}", edge, start, end, datum);
}

/// The end is rounded up, so that it stays after the start.
std::string OpenMessages::avro_of_end(std::string_view text) const {
  const auto take_field = [&text] {
    const std::string_view field = text.substr(0, text.find(','));
    text.remove_prefix(field.size() + 1);
    return field;
  };
  std::string datum = label_ + avro_text_field(take_field());
  for (const std::string_view field : {take_field(), take_field()}) {
    const Time time = field.empty() ? 0 : parse_scaled(field, unit_).value;
    datum += field.empty() ? avro_long(0)
                           : avro_long(1) + avro_long(time / unit_ + (time % unit_ > 0 ? 1 : 0));
  }
  return datum.append(text);
}

}  // namespace whilst::kafka
