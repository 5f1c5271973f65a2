#pragma once

#include "adapters/connectors/kafka/message_encoder.hpp"
#include "adapters/job/open_records.hpp"

namespace whilst::kafka {

/// Follows the edges that an output writes to its topic, so that a reset can end the open events
/// when the query that gave them is gone.
class OpenMessages {
 public:
  /// Events that never end must not fill the memory, nor every checkpoint.
  static constexpr std::size_t kMost = 100'000;

  /// It follows nothing.
  OpenMessages() = default;
  OpenMessages(const OutputFormat& format, const MessageEncoder& encoder);

  /// Only then do the ends that one is given match the starts of the other.
  bool is_spelt_as(const OpenMessages& other) const { return spelling_ == other.spelling_; }
  /// Whether it has passed over a start, since `kMost` were open.
  bool has_overflowed() const { return has_overflowed_; }

  void see(const MessageBatch& batch);
  /// An end edge for each, with its key, at `now` and not before `cti`.
  MessageBatch end_all(Time now, Time cti);

  auto fields() { return std::tie(spelling_, schema_, label_, unit_, records_, has_overflowed_); }

 private:
  std::string text_of_avro(std::string_view datum) const;
  std::string avro_of_end(std::string_view text) const;

  std::uint64_t spelling_ = 0;
  // For Avro: the schema, the encoded field before the kind of edge, and a time's nanoseconds.
  std::string schema_;
  std::string label_;
  std::int64_t unit_ = 1;
  /// One or none.
  std::vector<OpenRecords> records_;
  bool has_overflowed_ = false;
};

}  // namespace whilst::kafka
