#pragma once

#include "engine/expr/evaluate.hpp"

namespace whilst {

/// Expressions over the same columns, whose common parts are computed once. A part that can fail is
/// not shared, since its uses may need different rows.
class SharedParts {
 public:
  SharedParts(std::vector<Expr> expressions, std::size_t width);

  /// In the place of those that were given. They read what `columns` gives.
  const std::vector<Expr>& expressions() const { return expressions_; }
  /// The given ones, and then the common parts, which are kept in `storage`.
  std::span<const Column> columns(const Batch& given, std::vector<Column>& storage) const;

 private:
  std::vector<Expr> expressions_;
  /// Each may read those before it.
  std::vector<Expr> parts_;
};

}  // namespace whilst
