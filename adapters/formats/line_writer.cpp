#include "adapters/formats/line_writer.hpp"

#include <cstring>

#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

bool are_short(std::span<const std::int64_t> words) {
  const auto [least, greatest] = kernels::extent(words);
  return least >= 0 && greatest <= kernels::kGreatestShort;
}

/// Empty unless they are all short integers, or null.
Buffer<std::uint64_t> digits_of(const Column& column) {
  if (column.type() != Type::integer) return {};
  if (are_short(column.words())) return kernels::eight_digits(column.words());
  if (column.nulls().empty()) return {};
  Buffer<std::int64_t> known(column.size());
  std::ranges::transform(column.words(), column.nulls(), known.data(),
                         [](std::int64_t word, std::uint8_t null) { return null == 0 ? word : 0; });
  return are_short(known) ? kernels::eight_digits(known) : Buffer<std::uint64_t>();
}

/// Where a column's last two values were written. Times, labels and the kinds of edge repeat, and
/// are copied from there.
class RecentValues {
 public:
  static constexpr std::size_t kMostBytes = 32;

  /// Gives the end of what it has written, or null. There must be room for `kMostBytes`.
  char* copy(std::int64_t word, const Buffer<char>& text, char* out) const {
    const Place& place = places_[places_[1].word == word ? 1 : 0];
    if (place.word != word || place.size > kMostBytes) return nullptr;
    std::memmove(out, text.data() + place.offset, kMostBytes);
    return out + place.size;
  }
  void remember(std::int64_t word, std::size_t begin, std::size_t end) {
    places_ = {places_[1], {word, begin, end - begin}};
  }

 private:
  struct Place {
    std::int64_t word = 0;
    std::size_t offset = 0;
    std::size_t size = SIZE_MAX;
  };
  std::array<Place, 2> places_;
};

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
    room_ += std::max(part.before.size(), part.if_null.size()) + RecentValues::kMostBytes;
  }
}

void LineWriter::write(std::span<const Column> columns, std::size_t rows, Buffer<char>& text,
                       const AppendValue& append_other) const {
  struct Source {
    const Column* column;
    const Texts* texts;
    const std::uint8_t* nulls;
    Buffer<std::uint64_t> digits;
    RecentValues recent{};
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
    for (Source& field : fields) {
      if (field.nulls != nullptr && field.nulls[row] != 0) {
        out = field.texts->if_null.write(out);
      } else if (const std::uint64_t* digits = field.digits.data()) {
        out = write_digits(field.texts->before.write(out), digits[row]);
      } else {
        out = field.texts->before.write(out);
        const std::int64_t word = field.column->integer(row);
        if (char* const end = field.recent.copy(word, text, out)) {
          out = end;
          continue;
        }
        commit(out);
        const std::size_t begin = text.size();
        append_other(text, *field.column, row);
        field.recent.remember(word, begin, text.size());
        out = text.prepare(room_);
      }
    }
    commit(line_end_.write(out));
  }
}

}  // namespace whilst
