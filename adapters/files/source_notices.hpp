#pragma once

#include <functional>
#include <string>
#include <vector>
#include <whilst/plan.hpp>

#include "adapters/files/file_options.hpp"
#include "adapters/formats/decoder.hpp"
#include "adapters/formats/survey.hpp"

namespace whilst {

/// Tells the user where an input was read by the rules, but perhaps not as they meant.
class SourceNotices {
 public:
  using ColumnTest = std::function<bool(const std::string& column)>;

  SourceNotices(Notify notify, std::string input, std::string file)
      : notify_(std::move(notify)), input_(std::move(input)), file_(std::move(file)) {}

  void say(std::string_view text) const;

  void no_time_column() const;
  void no_end_column() const;
  /// Each column that `matters`, and is a STRING though it mostly holds numbers.
  void strays(const Survey& survey, bool delimited, const ColumnTest& matters) const;
  /// Each column that is read, and is not among `fields`.
  void absent_columns(const InputUse& use, std::span<const std::string> fields,
                      std::span<const std::pair<std::string, sql::Name>> paths) const;
  void absent_from_header(const InputUse& use, std::span<const std::string> header) const;
  /// The same for one of a glob's files, up to a few times.
  void absent_in_file(const std::string& file, const InputUse& use,
                      std::span<const std::string> header);
  /// The first few of `fields` that the survey did not see. Call it again as they grow.
  void new_fields(const Survey& survey, std::span<const std::string> fields);
  void infinite_times(const Decoder::InfiniteTimes& counts) const;
  void repeated_time(std::string_view text) const;

 private:
  Notify notify_;
  std::string input_;
  std::string file_;
  std::size_t fields_checked_ = 0;
  std::size_t new_fields_ = 0;
  std::size_t lacking_files_ = 0;
};

}  // namespace whilst
