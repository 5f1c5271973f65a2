#pragma once

#include <optional>
#include <set>

#include "adapters/formats/json/json_layout.hpp"
#include "adapters/io/text_buffer.hpp"
#include "engine/text/json.hpp"

namespace whilst {

/// Walks a series of JSON documents that arrives in pieces, and finds the rows of a layout. It
/// holds one row at a time, unless a parent has a wanted field after its rows. Of the rest it
/// checks only the quotes and brackets.
class JsonRows {
 public:
  static constexpr std::size_t kMaxLookAhead = std::size_t{1} << 30U;

  /// The parents' fields go to `values`.
  JsonRows(const JsonLayout& layout, PathValues& values) : layout_(&layout), values_(&values) {}

  /// Consumes up to the end of the next row, and gives its unchecked text. Nothing if the buffer
  /// has no whole row. Throws RunError if what lies around the rows is not JSON.
  std::optional<std::string_view> next(TextBuffer& buffer);

  bool is_looking_ahead() const { return ahead_.has_value(); }
  /// Whether there was a document, and the path to the rows has never led anywhere.
  bool path_missed() const { return saw_document_ && !saw_parent_; }

 private:
  enum class State : std::uint8_t { between_values, on_path, off_path };

  /// An array or object that has been entered.
  struct Container {
    bool is_object;
    std::size_t step;
    std::int64_t items = 0;
  };

  /// What comes before a container's next value, or else its end.
  struct Lead {
    std::size_t bytes;
    bool closes;
    /// As a PathTree has it.
    std::string name{};
  };

  struct LookAhead {
    Container container;
    std::size_t offset = 1;
    std::set<std::string> found{};
  };

  // These return false if they need more text.
  bool find_value(TextBuffer& buffer);
  bool skip_value(TextBuffer& buffer);
  bool enter_value(TextBuffer& buffer);
  bool read_parent_fields(const TextBuffer& buffer);

  static std::optional<Lead> read_lead(std::string_view text, const Container& container);
  std::optional<std::size_t> value_length(std::string_view text, bool ended);

  const JsonLayout* layout_;
  PathValues* values_;
  State state_ = State::between_values;
  std::size_t step_ = 0;  // How many steps lead to the value at hand.
  std::vector<Container> open_;
  JsonScanner scanner_;
  std::optional<LookAhead> ahead_;
  bool saw_document_ = false;
  bool saw_parent_ = false;
};

}  // namespace whilst
