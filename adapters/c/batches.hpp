#pragma once

#include <whilst/whilst.h>

#include <whilst/data_frame.hpp>

#include "adapters/hosted/run.hpp"

namespace whilst::c {

whilst_type type_of(Type type);

/// A copy of the batch, and a bad record for each row whose text does not fit its column. Throws
/// QueryError if it is not laid out as whilst.h says.
std::vector<Entry::Body> read_batch(const hosted::Script& script, std::size_t input,
                                    const whilst_batch& batch);
/// The same for a frame, whose memory is shared.
std::vector<Entry::Body> read_frame(const hosted::Script& script, std::size_t input,
                                    const DataFrame& frame);

/// Events as whilst.h lays them out.
class BatchView {
 public:
  explicit BatchView(EventBatch events);
  BatchView(const BatchView&) = delete;
  BatchView& operator=(const BatchView&) = delete;
  ~BatchView() = default;

  const whilst_batch& get() const { return batch_; }

 private:
  struct Text {
    std::vector<std::int64_t> offsets{0};
    std::string bytes;
  };

  EventBatch events_;
  std::deque<Text> texts_;
  std::vector<whilst_column> columns_;
  whilst_batch batch_{};
};

}  // namespace whilst::c
