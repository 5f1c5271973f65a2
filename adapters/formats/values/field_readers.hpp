#pragma once

#include "adapters/formats/values/cell_reader.hpp"
#include "adapters/sql/syntax.hpp"

namespace whilst {

/// A CellReader for each field of each file, made when it is first needed.
class FieldReaders {
 public:
  using OfFile = std::vector<std::optional<CellReader>>;

  FieldReaders(CellReader cells, std::shared_ptr<Conventions> conventions)
      : cells_(std::move(cells)), conventions_(std::move(conventions)) {}

  /// Makes `of` give the readers of this file.
  void turn_to(std::string_view file) {
    if (file == file_) return;
    if (!current_.empty()) others_[file_] = std::exchange(current_, {});
    file_ = file;
    if (auto earlier = others_.extract(file_)) current_ = std::move(earlier.mapped());
  }

  /// The reference lasts until the next call.
  const CellReader& of(std::size_t slot, std::span<const std::string> names) {
    if (slot >= current_.size()) current_.resize(slot + 1);
    std::optional<CellReader>& reader = current_[slot];
    if (reader) return *reader;
    // A message's timestamp is ISO 8601, however its records spell their times.
    if (Settings none; names[slot] == sql::kTimestampColumn) return reader.emplace(none);
    return reader.emplace(cells_.at({conventions_.get(), file_, names[slot]}));
  }

  /// By slot. Putting back a copy makes them forget what they have read since.
  OfFile& current() { return current_; }
  /// Whether one of those does.
  bool depend_on_order() const {
    return std::ranges::any_of(current_,
                               [](const auto& own) { return own && own->depends_on_order(); });
  }

 private:
  CellReader cells_;
  std::shared_ptr<Conventions> conventions_;
  std::string file_;
  OfFile current_;
  std::map<std::string, OfFile> others_;
};

}  // namespace whilst
