#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>
#include <whilst/plan.hpp>

#include "adapters/formats/decoder.hpp"
#include "adapters/formats/inference.hpp"
#include "adapters/job/places.hpp"

namespace whilst {

/// Tells the user where an input was read by the rules, but perhaps not as they meant.
class SourceNotices {
 public:
  using ColumnTest = std::function<bool(const std::string& column)>;

  SourceNotices(Notify notify, std::string input, std::string file)
      : notify_(std::move(notify)), input_(std::move(input)), file_(std::move(file)) {}

  void say(std::string_view text) const;
  /// Of one of the files, unless it has been said. Only the first few files are told of.
  void once(const std::string& file, const std::string& text);

  void no_time_column() const;
  void no_end_column() const;
  /// Each column that `matters`, and is a STRING though it mostly holds numbers.
  void strays(const Inference& inference, bool delimited, const ColumnTest& matters) const;
  /// Each column that is read, and is not among `fields`.
  void absent_columns(const InputUse& use, std::span<const std::string> fields,
                      std::span<const std::pair<std::string, sql::Name>> paths) const;
  /// The same for one of the files, up to a few times.
  void absent_in_file(const std::string& file, const InputUse& use,
                      std::span<const std::string> header);
  /// Throws RunError if every value would be null, and the first row lost.
  void refuse_foreign_header(const std::string& file, const InputUse& use,
                             std::span<const std::string> header) const;
  /// The first few of `fields` that inference did not see. Call it again as they grow.
  void new_fields(const Inference& inference, std::span<const std::string> fields);
  void null_starts(std::size_t count) const;
  /// If the column is a STRING whose values all look like numbers, or that a sample had none of.
  void ordered_as_text(const Inference& inference, const std::string& column, bool is_sample) const;

 private:
  Notify notify_;
  std::string input_;
  std::string file_;
  std::map<std::string, std::set<std::string>> said_;  // By file.
  std::size_t fields_checked_ = 0;
  std::size_t new_fields_ = 0;
  std::size_t lacking_files_ = 0;
};

}  // namespace whilst
