#pragma once

#include <functional>

#include "adapters/formats/encoder.hpp"

namespace whilst {

/// Writes events as lines, in each of which a fixed text comes before every value.
class LineWriter {
 public:
  struct Part {
    std::string before;
    /// What stands for that and the value, where it is null.
    std::string if_null;
  };
  using AppendValue =
      std::function<void(Buffer<char>& text, const Column& column, std::size_t row)>;

  LineWriter(std::span<const Part> parts, std::string_view line_end);

  /// It writes columns of short integers itself, and nulls. `append_other` is not asked again for
  /// a value that it has just written.
  void write(std::span<const Column> columns, std::size_t rows, Buffer<char>& text,
             const AppendValue& append_other) const;

 private:
  /// It is padded, so that a short one is copied in one move.
  class Text {
   public:
    static constexpr std::size_t kChunk = 16;

    explicit Text(std::string_view text)
        : padded_(std::string(text) + std::string(kChunk, ' ')), size_(text.size()) {}
    char* write(char* out) const;

   private:
    std::string padded_;
    std::size_t size_;
  };
  struct Texts {
    Text before;
    Text if_null;
  };

  std::vector<Texts> parts_;
  Text line_end_;
  std::size_t room_;  // For a line of short integers and repeated values.
};

}  // namespace whilst
