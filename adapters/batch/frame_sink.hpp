#pragma once

#include <whilst/data_frame.hpp>

#include "adapters/formats/arrow/export.hpp"
#include "adapters/job/connector.hpp"

namespace whilst {

/// Collects an output's results in memory.
class FrameSink : public Sink {
 public:
  explicit FrameSink(OutputFormat format)
      : Sink(format),
        format_(std::move(format)),
        data_(std::make_shared<detail::FrameData>(arrow_type_of(format_.layout()))) {}

  const OutputFormat& format() const { return format_; }
  DataFrame frame() const { return DataFrame(data_); }

  Subscriber subscriber() override {
    return {[this](const EventBatch& events) {
      data_->batches.push_back(shared_batch(format_.layout().fields(events), events.size()));
    }};
  }

 private:
  OutputFormat format_;
  std::shared_ptr<detail::FrameData> data_;
};

}  // namespace whilst
