#include <fmt/core.h>

#include <cstring>
#include <whilst/column.hpp>
#include <whilst/events.hpp>

#include "engine/data/lookahead.hpp"
#include "engine/text/decimals.hpp"

namespace whilst {
namespace {

/// Copies the first and the last so many bytes, which may overlap.
template <std::size_t kBytes>
void copy_ends(std::string_view text, char* out) {
  std::memcpy(out, text.data(), kBytes);
  std::memcpy(out + text.size() - kBytes, text.end() - kBytes, kBytes);
}

/// Most strings are so short that a call of memcpy would take longer than the copy.
[[gnu::always_inline]] inline void copy_text(std::string_view text, char* out) {
  if (text.size() < 4 || text.size() > 32) {
    std::ranges::copy(text, out);
  } else if (text.size() > 16) {
    copy_ends<16>(text, out);
  } else {
    text.size() < 8 ? copy_ends<4>(text, out) : copy_ends<8>(text, out);
  }
}

[[noreturn]] void refuse_string(std::size_t bytes) {
  throw RunError(fmt::format("a string of {} bytes is past the limit of 256 MiB", bytes));
}

}  // namespace

Column Column::repeat(const Value& value, std::size_t count) {
  if (value.is_null())
    return {value.type(), Buffer<std::int64_t>(count, 0).share(),
            Buffer<std::uint8_t>(count, 1).share()};
  if (!holds_text(value.type())) return {value.type(), Buffer(count, value.integer()).share()};
  ColumnBuilder builder(value.type());
  builder.add(value);
  const Column one = builder.share();
  return {value.type(), Buffer(count, one.words_[0]).share(), {}, one.text_};
}

Decimal Column::decimal(std::size_t row) const { return decimal_from_bytes(string(row), type_); }

Value Column::value(std::size_t row) const {
  if (is_null(row)) return Value::null_of(type_);
  return holds_text(type_) ? Value(type_, string(row)) : Value(type_, words_[row]);
}

Column Column::slice(std::size_t first, std::size_t count) const {
  return {type_, words_.slice(first, count), nulls_.slice(first, count), text_};
}

Column Column::gather(std::span<const RowIndex> rows) const {
  if (!is_past_the_cache(words_)) return {type_, words_.gather(rows), nulls_.gather(rows), text_};
  const auto fetch = lookahead(words_, rows);
  Buffer<std::int64_t> words(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    fetch(i);
    words[i] = words_[rows[i]];
  }
  return {type_, words.share(), nulls_.gather(rows), text_};
}

void ColumnBuilder::add_null() {
  nulls_.pad(size(), 0);
  nulls_.push_back(1);
  words_.push_back(0);
}

[[gnu::always_inline]] inline std::int64_t ColumnBuilder::store(std::string_view text) {
  if (text.size() > Column::kMaxStringBytes) refuse_string(text.size());
  const std::size_t offset = text_.size();
  copy_text(text, text_.extend(text.size()));
  return Column::pack(offset, text.size());
}

void ColumnBuilder::add_string(std::string_view value) { add_integer(store(value)); }

void ColumnBuilder::add_decimal(Decimal value) {
  const std::optional<Decimal> fitted = fit_decimal(value, type_);
  if (!fitted)
    throw RunError(
        fmt::format("{} is out of the range of {}", value.to_string(), type_name(type_)));
  const auto bytes = decimal_bytes(fitted->units());
  add_string({bytes.data(), bytes.size()});
}

void ColumnBuilder::add(const Value& value) {
  if (value.is_null()) {
    add_null();
  } else if (is_decimal(type_) && value.type() != type_) {
    add_decimal(value.decimal());
  } else if (holds_text(type_)) {
    add_string(value.string());
  } else {
    add_integer(value.integer());
  }
}

void ColumnBuilder::append(const Column& column) {
  if (!column.nulls().empty()) {
    nulls_.pad(size(), 0);
    nulls_.append(column.nulls());
  }
  if (holds_text(type_)) {
    std::int64_t* words = words_.extend(column.size());
    for (std::size_t row = 0; row < column.size(); ++row) words[row] = store(column.string(row));
  } else {
    words_.append(column.words());
  }
  if (!nulls_.empty()) nulls_.pad(size(), 0);
}

void ColumnBuilder::retain(std::span<const RowIndex> rows) {
  words_.retain(rows);
  if (!nulls_.empty()) nulls_.retain(rows);
  if (!holds_text(type_)) return;
  std::size_t bytes = 0;
  for (std::size_t row = 0; row < size(); ++row) bytes += string(row).size();
  if (4 * bytes > 3 * text_.size()) return;
  // The strings lie in the order of their rows, so each moves toward the start.
  const char* const from = text_.data();
  const Buffer<char> old = text_.can_be_reused_for(bytes) ? Buffer<char>() : std::move(text_);
  text_.truncate(0);
  text_.prepare(bytes);
  for (std::size_t row = 0; row < size(); ++row) {
    const std::string_view text = Column::unpack(words_[row], from);
    words_[row] = Column::pack(text_.size(), text.size());
    if (!text.empty()) std::memmove(text_.extend(text.size()), text.data(), text.size());
  }
}

EventBatch EventBatch::slice(std::size_t first, std::size_t count) const {
  EventBatch part{.starts = starts.slice(first, count),
                  .ends = ends.slice(first, count),
                  .kinds = kinds.slice(first, count),
                  .edge_ids = edge_ids.slice(first, count),
                  .lines = lines.slice(first, count),
                  .texts = texts.slice(first, count),
                  .sources = sources.slice(first, count)};
  part.columns.reserve(columns.size());
  for (const Column& column : columns) part.columns.push_back(column.slice(first, count));
  return part;
}

}  // namespace whilst
