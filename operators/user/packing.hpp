#pragma once

#include <set>
#include <string>

#include "engine/expr/node.hpp"
#include "engine/store/pack.hpp"

namespace whilst {

// User code sees whole rows. One is packed into a STRING, which passes through the aggregates and
// joins that decide when that code is called.

/// Packed rows sort by their side, and then by `order`, with nulls last.
Expr pack_call(std::size_t side, std::vector<Expr> order, std::span<const Expr> values);
std::size_t side_of(std::string_view packed);
Record unpack_row(std::string_view packed, const Schema& schema);

void pack_value(const Value& value, std::string& bytes);
/// Takes it from the front of `bytes`.
Value unpack_value(std::string_view& bytes, Type type);
void pack_text(std::string_view text, std::string& bytes);
std::string_view unpack_text(std::string_view& bytes);

Record row_at(std::span<const Column> columns, std::size_t row);

/// A bag of packed rows, in order.
class PackedRows {
 public:
  void add(std::string_view row) {
    bytes_ += row.size() + kBytesPerRow;
    rows_.emplace(row);
  }
  void remove(std::string_view row) {
    bytes_ -= row.size() + kBytesPerRow;
    rows_.erase(rows_.find(row));
  }
  std::vector<std::string_view> all() const { return {rows_.begin(), rows_.end()}; }
  void restore(Unpacker& in) {
    for (const std::string_view row : in.take<std::vector<std::string_view>>()) add(row);
  }
  std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t kBytesPerRow = 64;

  std::multiset<std::string, std::less<>> rows_;
  std::size_t bytes_ = 0;
};

}  // namespace whilst
