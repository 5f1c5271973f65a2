#include "engine/exec/edge_keys.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>

#include "engine/data/order.hpp"

namespace whilst {
namespace {

constexpr std::size_t kMarkedWord = 1 + sizeof(std::int64_t);
constexpr char kStartMark = '=';
constexpr char kNullMark = '0';
constexpr char kValueMark = '1';

void write_word(char* out, char mark, std::int64_t word) {
  *out = mark;
  std::memcpy(out + 1, &word, sizeof word);
}

void append_value(Buffer<char>& key, const Column& column, std::size_t row) {
  if (column.is_null(row)) {
    key.push_back(kNullMark);
  } else if (holds_text(column.type())) {
    write_word(key.extend(kMarkedWord), kValueMark, std::ssize(column.string(row)));
    key.append(column.string(row));
  } else {
    write_word(key.extend(kMarkedWord), kValueMark, comparable(column, row));
  }
}

}  // namespace

void append_edge_key(Buffer<char>& key, Time start, std::span<const Column> values,
                     std::size_t row) {
  write_word(key.extend(kMarkedWord), kStartMark, start);
  for (const Column& column : values) append_value(key, column, row);
}

EdgeKey EdgeKey::of(std::string_view bytes) {
  return {bytes, XXH3_64bits(bytes.data(), bytes.size())};
}

EdgeKeys::EdgeKeys(const EventBatch& events, std::span<const Time> starts,
                   std::span<const Column> values) {
  if (events.kinds.empty()) return;
  ends_.pad(starts.size() + 1, 0);
  if (events.edge_ids.size() == 0 && std::ranges::all_of(values, has_plain_words)) {
    write_words(starts, values);
  } else {
    write_each(events, starts, values);
  }
  // A pass of its own: reading a key just after its pieces were written would stall.
  std::uint64_t* hashes = hashes_.extend(starts.size());
  for (RowIndex row = 0; row < starts.size(); ++row) hashes[row] = EdgeKey::of(bytes_of(row)).hash;
}

/// All the keys are equally long, so they can be written a column at a time.
void EdgeKeys::write_words(std::span<const Time> starts, std::span<const Column> values) {
  const std::size_t size = (1 + values.size()) * kMarkedWord;
  char* first = bytes_.extend(size * starts.size());
  const auto write = [&](char mark, std::span<const std::int64_t> words) {
    char* out = std::exchange(first, first + kMarkedWord);
    for (std::size_t row = 0; row < words.size(); ++row)
      write_word(out + row * size, mark, words[row]);
  };
  write(kStartMark, starts);
  for (const Column& column : values) write(kValueMark, column.words());
  std::ranges::generate(ends_, [size, row = std::size_t{0}]() mutable { return size * row++; });
}

void EdgeKeys::write_each(const EventBatch& events, std::span<const Time> starts,
                          std::span<const Column> values) {
  for (std::size_t row = 0; row < starts.size(); ++row) {
    if (events.edge_ids.size() > 0 && !events.edge_ids.is_null(row)) {
      bytes_.push_back(EdgeKey::kIdMark);
      bytes_.append(events.edge_ids.string(row));
    } else if (events.kind(row) != EventKind::interval) {
      append_edge_key(bytes_, starts[row], values, row);
    }
    ends_[row + 1] = bytes_.size();
  }
}

}  // namespace whilst
