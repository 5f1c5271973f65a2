#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <whilst/row.hpp>

namespace whilst {

// The rows that user code reads and writes. A mistake throws RunError, and so fails the query with
// a message that names the code and the column.

/// A column, by its name in any letter case or by its position from 0.
class ColumnRef {
 public:
  ColumnRef(std::integral auto position) : position_(static_cast<std::size_t>(position)) {}
  ColumnRef(std::string_view name) : name_(name) {}
  ColumnRef(const char* name) : name_(name) {}
  ColumnRef(const std::string& name) : name_(name) {}

  std::size_t position_in(const Schema& schema, std::span<const std::string> withheld = {}) const;

 private:
  std::optional<std::string_view> name_;
  std::size_t position_ = 0;
};

namespace detail {

struct RowShape {
  Schema schema;
  /// Of an input, the columns that REQUIRED leaves out. Of an output, the READONLY ones.
  std::vector<std::string> withheld{};
};

/// The value as `type`, if that is its own or a wider number.
Value widened(const Value& value, Type type, std::string_view column);

/// Lets `get_scalar` read a Value.
struct OneValue {
  const Value& value;

  bool is_null(std::size_t /*row*/) const { return value.is_null(); }
  bool boolean(std::size_t /*row*/) const { return value.boolean(); }
  std::int64_t integer(std::size_t /*row*/) const { return value.integer(); }
  double real(std::size_t /*row*/) const { return value.real(); }
  std::string_view string(std::size_t /*row*/) const { return value.string(); }
  Decimal decimal(std::size_t /*row*/) const { return value.decimal(); }
};

template <Scalar T>
T from_value(const Value& value, std::string_view column) {
  if (holds(type_of<T>(), value.type())) return get_scalar<T>(OneValue{value}, 0, column);
  return get_scalar<T>(OneValue{widened(value, type_of<T>(), column)}, 0, column);
}

template <class T>
Value to_value(const T& value) {
  if constexpr (std::same_as<T, std::optional<typename Unwrap<T>::type>>) {
    return value ? Value(*value) : Value();
  } else {
    return value;
  }
}

}  // namespace detail

/// One row, which is valid until the call that was given it returns.
class RowView {
 public:
  RowView(const detail::RowShape& shape, const Record& values) : shape_(&shape), values_(&values) {}

  const Schema& schema() const { return shape_->schema; }
  const Value& value(ColumnRef column) const { return (*values_)[position(column)]; }
  bool is_null(ColumnRef column) const { return value(column).is_null(); }
  /// `T` is any type that a field of a WHILST_ROW may have. Only a std::optional takes a null.
  template <detail::Scalar T>
  T get(ColumnRef column) const {
    const std::size_t at = position(column);
    return detail::from_value<T>((*values_)[at], schema()[at].name);
  }

 private:
  std::size_t position(ColumnRef column) const {
    return column.position_in(schema(), shape_->withheld);
  }

  const detail::RowShape* shape_;
  const Record* values_;
};

/// The rows of a group, or of one side of it, in order of start.
using RowGroup = std::span<const RowView>;

/// A row to be filled. A column that is not set is null.
class RowWriter {
 public:
  explicit RowWriter(const detail::RowShape& shape)
      : shape_(&shape), values_(shape.schema.size()) {}

  const Schema& schema() const { return shape_->schema; }
  /// Takes what `RowView::get` gives, a Value, or `whilst::null`.
  template <class T>
  void set(ColumnRef column, const T& value) {
    set_value(column, detail::to_value(value));
  }
  /// Leaves every column null again.
  Record take() { return std::exchange(values_, Record(schema().size())); }

 private:
  void set_value(ColumnRef column, const Value& value);

  const detail::RowShape* shape_;
  Record values_;
};

/// For code that gives any number of rows.
class RowEmitter : public RowWriter {
 public:
  RowEmitter(const detail::RowShape& shape, std::vector<Record>& results)
      : RowWriter(shape), results_(&results) {}

  /// Gives the row as it has been set, and begins another.
  void emit() { results_->push_back(take()); }

 private:
  std::vector<Record>* results_;
};

}  // namespace whilst
