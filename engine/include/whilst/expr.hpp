#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <whilst/column.hpp>

namespace whilst {

struct ExprNode;

/// An immutable expression tree with SQL's meaning. Types are checked as it is built, and a
/// mismatch throws QueryError. The typed builder wraps it in Term, which checks at compile time.
class Expr {
 public:
  /// The literal NULL.
  Expr() : Expr(Value()) {}
  Expr(Value value);
  template <class T>
    requires(!std::same_as<T, Value> && std::convertible_to<T, Value>)
  Expr(T value) : Expr(Value(std::move(value))) {}
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}

  Type type() const;
  const ExprNode& node() const { return *node_; }

  friend Expr operator+(const Expr& a, const Expr& b) { return infix("+", a, b); }
  friend Expr operator-(const Expr& a, const Expr& b) { return infix("-", a, b); }
  friend Expr operator*(const Expr& a, const Expr& b) { return infix("*", a, b); }
  /// True division, also of integers. Division by zero is null.
  friend Expr operator/(const Expr& a, const Expr& b) { return infix("/", a, b); }
  friend Expr operator%(const Expr& a, const Expr& b) { return infix("%", a, b); }
  friend Expr operator==(const Expr& a, const Expr& b) { return infix("=", a, b); }
  friend Expr operator!=(const Expr& a, const Expr& b) { return infix("<>", a, b); }
  friend Expr operator<(const Expr& a, const Expr& b) { return infix("<", a, b); }
  friend Expr operator<=(const Expr& a, const Expr& b) { return infix("<=", a, b); }
  friend Expr operator>(const Expr& a, const Expr& b) { return infix(">", a, b); }
  friend Expr operator>=(const Expr& a, const Expr& b) { return infix(">=", a, b); }
  friend Expr operator&&(const Expr& a, const Expr& b) { return infix("AND", a, b); }
  friend Expr operator||(const Expr& a, const Expr& b) { return infix("OR", a, b); }
  Expr operator!() const;
  Expr operator-() const;

 private:
  static Expr infix(std::string_view name, const Expr& a, const Expr& b);

  std::shared_ptr<const ExprNode> node_;
};

/// Applies a function or an operator by its name in SQL, in any letter case: "coalesce", "//",
/// "||", "LIKE", "IS NULL", "IS DISTINCT FROM", "IN" (the value, then the list) or "CASE" (each
/// condition and its result, then the ELSE).
Expr call(std::string_view name, std::vector<Expr> args);

/// A value that does not convert makes its row a bad record; under `try_cast` it is null.
Expr cast(const Expr& value, Type type);
Expr try_cast(const Expr& value, Type type);

/// Adds exactly one value to `result`, computed from `row` of the arguments.
using RowFunction =
    std::function<void(std::span<const Column> args, std::size_t row, ColumnBuilder& result)>;

/// Calls C++ code for each row. The planner neither moves nor drops such a call.
Expr call_opaque(RowFunction function, Type result, std::vector<Expr> args);

/// Named expressions: what the lambdas of an untyped stream receive, and what selectors return.
class Row {
 public:
  struct Item {
    std::string name;
    Expr value;
  };

  Row() = default;
  Row(std::initializer_list<Item> items) : items_(items) {}

  void add(std::string name, Expr value) { items_.push_back({std::move(name), std::move(value)}); }

  std::size_t size() const { return items_.size(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  /// Names ignore letter case. Both throw QueryError if there is no such column.
  const Expr& operator[](std::string_view name) const;
  const Expr& at(std::size_t position) const;
  Row slice(std::size_t first, std::size_t count) const {
    Row part;
    for (const Item& item : std::span(items_).subspan(first, count)) part.items_.push_back(item);
    return part;
  }

 private:
  std::vector<Item> items_;
};

}  // namespace whilst
