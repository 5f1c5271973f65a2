#pragma once

#include "adapters/formats/decoder_target.hpp"
#include "adapters/job/connector.hpp"

namespace whilst {

/// An input that is read once from start to end, whether it is text or columns.
class FileInput : public PulledSource {
 public:
  using PulledSource::PulledSource;

  /// These two are complete once it has been added to a query.
  virtual Schema schema() const = 0;
  virtual const InputOptions& options() const = 0;
  /// As messages name it.
  const std::string& place() const { return options().source; }
  virtual std::span<const std::string> files() const = 0;
  bool reads(const std::string& file) const final { return is_among(file, files()); }
  /// The names of the fields, where the files state them.
  virtual const std::optional<std::vector<std::string>>& header() const = 0;

  /// In place of `open`, for a reader with no runtime.
  virtual void send_to(DecoderTarget target, const Sending& sending) = 0;
};

}  // namespace whilst
