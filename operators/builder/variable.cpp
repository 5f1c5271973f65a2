#include "operators/builder/variable.hpp"

#include <atomic>
#include <optional>
#include <whilst/lifetime.hpp>

#include "operators/basic/project.hpp"
#include "operators/lifetime/read_lifetime.hpp"

namespace whilst::detail {
namespace {

/// A row of two columns: the start and the end of the event at hand.
constexpr RowId kLifetimeRow = kInputRow + 1;

template <class Test>
bool any_part(const Expr& expr, Test test) {
  bool found = false;
  whilst::visit(expr, [&](const Expr& part) { found = found || test(part); });
  return found;
}

Expr resolve_column(const ExprNode& column, std::span<const Variable> variables,
                    bool has_lifetime) {
  std::size_t offset = 0;
  for (const Variable& variable : variables) {
    if (variable.id == column.row) return column_ref(offset + column.position, column.type);
    offset += variable.node->schema().size();
  }
  if (column.row != kLifetimeRow) {
    throw QueryError(
        "this reads a row of an outer query, which is possible only in the WHERE of a NOT EXISTS "
        "(is_empty() in C++) that stands directly in that query");
  }
  if (!has_lifetime) {
    throw QueryError("a join's condition cannot read a lifetime; select it from that side first");
  }
  return column_ref(offset + column.position, column.type);
}

Expr resolve(const Expr& expr, std::span<const Variable> variables, bool has_lifetime) {
  if (asks_if_empty(expr)) {
    throw QueryError(
        "is_empty() asks when a stream is empty, so it can only be a conjunct of where()");
  }
  return replace_columns(expr, [&](const ExprNode& column) {
    return resolve_column(column, variables, has_lifetime);
  });
}

NodePtr with_lifetime_if_read(const NodePtr& input, const Row& items) {
  std::optional<Type> type;
  bool reads_end = false;
  for (const Row::Item& item : items) {
    whilst::visit(item.value, [&](const Expr& part) {
      if (!is_column(part) || part.node().row != kLifetimeRow) return;
      if (type.value_or(part.type()) != part.type()) {
        throw QueryError("one lambda reads the lifetime both as ticks and as timestamps");
      }
      type = part.type();
      reads_end |= part.node().position == static_cast<std::size_t>(Endpoint::end);
    });
  }
  if (type == Type::timestamp && input->time_kind() == TimeKind::ticks) {
    throw QueryError(
        "the stream's times are plain ticks; read them with start_time<whilst::Time>()");
  }
  return type ? make_read_lifetime(input, *type, reads_end) : input;
}

}  // namespace

Expr endpoint(Endpoint which, Type type) {
  return column_ref(static_cast<std::size_t>(which), type, kLifetimeRow);
}

RowId new_row_id() {
  static std::atomic<RowId> last{kLifetimeRow};
  return ++last;
}

Row Variable::row() const { return columns_of(node->schema(), id); }

bool asks_if_empty(const Expr& expr) {
  return any_part(expr, [](const Expr& part) { return is_call_of(part, kIsEmpty); });
}

bool reads_other_rows(const Expr& expr, RowId own) {
  return any_part(expr, [=](const Expr& part) {
    return is_column(part) && part.node().row != own && part.node().row != kLifetimeRow;
  });
}

Expr resolve(const Expr& expr, std::initializer_list<Variable> variables) {
  return resolve(expr, variables, false);
}

std::pair<NodePtr, Row> resolve_over(const NodePtr& input, const Row& items,
                                     std::initializer_list<Variable> variables) {
  Row resolved;
  for (const Row::Item& item : items) resolved.add(item.name, resolve(item.value, variables, true));
  return {with_lifetime_if_read(input, items), resolved};
}

}  // namespace whilst::detail
