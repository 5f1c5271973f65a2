#include "adapters/formats/line_writer.hpp"

#include <cstring>

#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

/// Empty unless they are all short integers.
Buffer<std::uint64_t> digits_of(const Column& column) {
  if (column.type() != Type::integer) return {};
  const auto [least, greatest] = kernels::extent(column.words());
  return least >= 0 && greatest <= kernels::kGreatestShort ? kernels::eight_digits(column.words())
                                                           : Buffer<std::uint64_t>();
}

/// Leaves out the leading zeros, with no branch on how many there are.
char* write_digits(char* out, std::uint64_t digits) {
  constexpr std::uint64_t kLastDigit = std::uint64_t{1} << 56U;
  const auto zero_bits = static_cast<unsigned>(std::countr_zero(digits | kLastDigit)) & ~7U;
  const std::uint64_t text = (digits | 0x3030303030303030) >> zero_bits;
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text - zero_bits / 8;
}

}  // namespace

inline char* LineWriter::Text::write(char* out) const {
  const std::size_t size = size_;
  size <= kChunk ? std::memcpy(out, padded_.data(), kChunk)
                 : std::memcpy(out, padded_.data(), size);
  return out + size;
}

LineWriter::LineWriter(std::span<const Part> parts, std::string_view line_end)
    : line_end_(line_end), room_(line_end.size() + Text::kChunk) {
  for (const Part& part : parts) {
    parts_.push_back({Text(part.before), Text(part.if_null)});
    room_ += std::max(part.before.size(), part.if_null.size()) + sizeof(std::uint64_t);
  }
}

void LineWriter::write(std::span<const Column> columns, std::size_t rows, Buffer<char>& text,
                       const AppendValue& append_other) const {
  struct Source {
    const Column* column;
    const Texts* texts;
    const std::uint8_t* nulls;
    Buffer<std::uint64_t> digits;
  };
  std::vector<Source> fields;
  for (const Column& column : columns)
    fields.push_back({&column, &parts_[fields.size()],
                      column.nulls().empty() ? nullptr : column.nulls().data(), digits_of(column)});

  const auto commit = [&](const char* end) {
    text.commit(static_cast<std::size_t>(end - text.end()));
  };
  for (std::size_t row = 0; row < rows; ++row) {
    char* out = text.prepare(room_);
    for (const Source& field : fields) {
      if (field.nulls != nullptr && field.nulls[row] != 0) {
        out = field.texts->if_null.write(out);
      } else if (const std::uint64_t* digits = field.digits.data()) {
        out = write_digits(field.texts->before.write(out), digits[row]);
      } else {
        commit(field.texts->before.write(out));
        append_other(text, *field.column, row);
        out = text.prepare(room_);
      }
    }
    commit(line_end_.write(out));
  }
}

}  // namespace whilst
