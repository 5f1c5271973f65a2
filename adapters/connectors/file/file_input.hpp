#pragma once

#include "adapters/formats/decoder_target.hpp"
#include "adapters/job/connector.hpp"

namespace whilst {

/// Every so-manyth of an input's files.
struct FileShare {
  std::size_t number = 0;
  std::size_t count = 1;
};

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

  /// How many readers can each take some of its files, and together send what one would.
  virtual std::size_t most_shares() const { return 1; }
  /// Before `send_to`.
  virtual void set_share(FileShare /*share*/) {}

  /// In place of `open`, for a reader with no runtime.
  virtual void send_to(DecoderTarget target, const Sending& sending) = 0;
};

}  // namespace whilst
