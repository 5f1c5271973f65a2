#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>
#include <whilst/user_row.hpp>

namespace whilst {

// File formats of the user's own. An input or output names one as its `format`.

struct FormatSetup {
  /// One of the input's or output's options, as text. Any that nothing asks for is an error, so ask
  /// while the reader or writer is being made.
  std::function<std::optional<std::string>(std::string_view name)> option;
  /// For a writer: the time columns, and then the query's.
  Schema columns{};
};

/// One record of a file. Its fields mean what those of a JSON record would, times included.
class FieldWriter {
 public:
  using Fields = std::vector<std::pair<std::string, Value>>;

  template <class T>
  void set(std::string name, const T& value) {
    fields_.emplace_back(std::move(name), detail::to_value(value));
  }
  /// Makes it a bad record.
  void reject(std::string reason) { problem_ = std::move(reason); }

  const Fields& fields() const { return fields_; }
  const std::optional<std::string>& problem() const { return problem_; }

 private:
  Fields fields_;
  std::optional<std::string> problem_;
};

struct FileReader {
  /// Reads the record at the start of `bytes`, and returns its length, or 0 to be called again with
  /// more. `ended` says that there is no more. Bytes for which it sets no field are passed over.
  using Read = std::function<std::size_t(std::string_view bytes, bool ended, FieldWriter& record)>;

  std::string name;
  /// Called for each pass over each file, which is read once for its types and once for its events.
  std::function<Read(const FormatSetup&)> make;
};

struct FileWriter {
  /// Each appends to `bytes`. Only `write` need be there.
  struct Write {
    std::function<void(const RowView& record, std::string& bytes)> write;
    std::function<void(std::string& bytes)> begin{};
    std::function<void(std::string& bytes)> finish{};
  };

  std::string name;
  std::function<Write(const FormatSetup&)> make;
};

}  // namespace whilst
