#pragma once

#include <whilst/data_frame.hpp>

#include "adapters/formats/arrow/export.hpp"
#include "adapters/job/connector.hpp"

namespace whilst {

/// Collects an output's results in memory. The first batches are kept as they are. Later ones are
/// joined into large ones, since memory comes far sooner in huge pages.
class FrameSink : public Sink {
 public:
  explicit FrameSink(OutputFormat format);

  const OutputFormat& format() const { return format_; }
  Subscriber subscriber() override;
  /// Once the run is over.
  DataFrame take();

 private:
  void add(std::span<const Column> fields, std::size_t rows);
  void end_batch();

  OutputFormat format_;
  std::shared_ptr<detail::FrameData> data_;
  std::vector<ColumnBuilder> joined_;
};

}  // namespace whilst
