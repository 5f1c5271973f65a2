#pragma once

#include <whilst/arrow_abi.h>

#include <memory>
#include <span>
#include <whilst/options.hpp>
#include <whilst/producer.hpp>

namespace whilst {

namespace detail {
struct FrameData;
}

/// A table in memory, as Arrow's record batches. It is immutable, copies share it, and any thread
/// may use it. Whole numbers, doubles and nanoseconds of 64 bits pass in and out with no copy, and
/// so does the text of strings on the way in.
class DataFrame {
 public:
  /// These two take over what they are given, also where they throw. That is QueryError unless it
  /// is of structs, and RunError if the stream fails. The stream is read to its end.
  explicit DataFrame(ArrowArrayStream* stream);
  DataFrame(ArrowSchema* schema, ArrowArray* batch);
  /// Results, with their times in front, as an output of that shape has them.
  DataFrame(const Schema& columns, TimeKind time_kind, Shape shape,
            std::span<const EventBatch> batches);
  explicit DataFrame(std::shared_ptr<const detail::FrameData> data) : data_(std::move(data)) {}

  std::size_t size() const;
  /// With the types that a query sees.
  Schema schema() const;
  std::size_t batches() const;
  /// One batch. Throws RunError if a value does not fit its type.
  std::vector<Column> columns(std::size_t batch) const;

  /// The caller releases what these two give.
  void to_arrow(ArrowArrayStream* stream) const;
  void to_arrow(std::size_t batch, ArrowSchema* schema, ArrowArray* array) const;

  const detail::FrameData& internals() const { return *data_; }

 private:
  std::shared_ptr<const detail::FrameData> data_;
};

/// Sends its rows, which have their times and columns by name, as a file with no options would.
/// One that does not fit is a bad record. It stops at the first answer other than `queued`.
SendResult send(BatchProducer& producer, const DataFrame& frame);

}  // namespace whilst
