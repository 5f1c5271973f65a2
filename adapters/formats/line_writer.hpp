#pragma once

#include <cstring>

#include "adapters/formats/encoder.hpp"
#include "engine/text/numbers.hpp"

namespace whilst {

/// Writes events as lines, in each of which a fixed text comes before every value.
class LineWriter {
 public:
  struct Part {
    std::string before;
    /// What stands for that and the value, where it is null.
    std::string if_null;
  };

  LineWriter(std::span<const Part> parts, std::string_view line_end) : line_end_(line_end) {
    for (const Part& part : parts) {
      parts_.push_back({Text(part.before), Text(part.if_null)});
      room_ += std::max(part.before.size(), part.if_null.size()) + kMaxScalarText;
    }
    room_ += line_end.size();
  }

  /// It writes integers itself. `append_other(text, column, row)` is for the other values.
  template <class AppendOther>
  void write(std::span<const Column> columns, std::size_t rows, Buffer<char>& text,
             AppendOther append_other) const {
    const auto commit = [&](const char* end) {
      text.commit(static_cast<std::size_t>(end - text.end()));
    };
    for (std::size_t row = 0; row < rows; ++row) {
      char* out = text.prepare(room_);
      const Texts* part = parts_.data();
      for (const Column& column : columns) {
        const Texts& texts = *part++;
        if (column.is_null(row)) {
          out = texts.if_null.write(out);
        } else if (column.type() == Type::integer) {
          const std::int64_t value = column.integer(row);
          out = write_integer(texts.before.write(out), value);
        } else {
          commit(texts.before.write(out));
          append_other(text, column, row);
          out = text.prepare(room_);
        }
      }
      commit(line_end_.write(out));
    }
  }

 private:
  /// It is padded, so that it can be copied in whole chunks.
  class Text {
   public:
    static constexpr std::size_t kChunk = 16;

    explicit Text(std::string_view text)
        : padded_(std::string(text) + std::string(kChunk, ' ')), size_(text.size()) {}

    char* write(char* out) const {
      const char* from = padded_.data();
      const std::size_t size = size_;
      std::memcpy(out, from, kChunk);
      if (size > kChunk) std::memcpy(out, from, size);
      return out + size;
    }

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
  std::size_t room_ = Text::kChunk;  // For a line of integers.
};

}  // namespace whilst
