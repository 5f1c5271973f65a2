#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>
#include <whilst/stream.hpp>

#include "adapters/sql/syntax.hpp"
#include "adapters/sql/time_column.hpp"

namespace whilst::sql {

/// A stream, and what is known of the columns that it lacks.
struct Relation {
  Stream<> stream;
  /// The fields of the input that became its lifetimes.
  std::vector<TimeColumn> time_columns{};
  /// An input with no records and no column list has whatever column is asked for, all null.
  bool has_any_column = false;
  /// Where each column was selected, if it was.
  std::vector<Location> column_sources{};
  /// For each of those, whether it has its name by AS. It may be shorter.
  std::vector<bool> has_alias{};
  /// Columns of an input that `*` leaves out.
  Schema unlisted{};
};

using NamedStreams = std::vector<std::pair<std::string, Stream<>>>;

/// How much of its lifetime a source of FROM is asked for. A join or a subquery changes lifetimes,
/// so they are read into columns first, but only once a name has shown the need.
enum class TimesRead : std::uint8_t { none, start, both };

/// The names by which the columns of a FROM clause are known.
struct Layout {
  struct NamedColumn {
    std::string name;
    std::size_t position;
    /// False for "$file", and those on the right of an until join, which are read only by name.
    bool in_star = true;
    /// Whether even `table.*` leaves it out.
    bool is_unlisted = false;
  };
  struct Table {
    std::string alias;
    Relation relation;
    std::vector<NamedColumn> columns{};
    /// The join, such as "ANTI JOIN", that left its columns out. Empty if none did.
    std::string_view dropped_by{};
    /// Where a name that needs more than `times` has says so. If it is null, the table is alone,
    /// and its time columns read the lifetime itself.
    TimesRead* times_needed = nullptr;
    /// The positions of its start and its end, as far as they have been read.
    std::vector<std::size_t> times{};
    /// Whether its time columns need its alias, since those of an earlier table stand for them.
    bool hides_times = false;

    bool is_dropped() const { return !dropped_by.empty(); }
  };

  std::vector<Table> tables;
  /// What `*` gives, and what a name with no qualifier can mean.
  std::vector<NamedColumn> visible;
  std::size_t width = 0;

  static Layout of(std::string alias, Relation relation, std::span<const Name> column_names = {});
  /// This layout with `right` beside it. A column named in USING is visible once, and first. Where
  /// the join `keeps_right`, that is a further column, after those of both sides.
  Layout joined(const Layout& right, const Join& join) const;
  TimeKind time_kind() const;
};

/// The columns that an expression can read: a layout's, and those of the queries around it.
class Scope {
 public:
  Scope() = default;
  Scope(const Layout& layout, const Row& row, const Scope* outer)
      : layout_(&layout), row_(&row), outer_(outer), time_kind_(layout.time_kind()) {}

  /// For the body of a lambda, which sees only its parameters.
  Scope without_columns() const {
    Scope bare;
    bare.time_kind_ = time_kind_;
    return bare;
  }

  /// The same scope, in which a name that is no column may be one of the selected `items`.
  Scope with_aliases(const Row& items) const {
    Scope wider = *this;
    wider.aliases_ = &items;
    return wider;
  }

  /// The same for a WHERE, which cannot read the `items`, and says so.
  Scope before(std::span<const SelectItem> items) const {
    Scope same = *this;
    same.later_items_ = items;
    return same;
  }

  Scope with_windows(std::span<const NamedWindow> windows) const {
    Scope wider = *this;
    wider.windows_ = windows;
    return wider;
  }
  /// Those of the WINDOW clause.
  std::span<const NamedWindow> windows() const { return windows_; }

  /// For a pattern's conditions and measures, where its variables qualify the columns.
  Scope with_variables(std::optional<std::span<const std::string>> variables) const {
    Scope other = *this;
    other.variables_ = variables;
    return other;
  }
  bool is_in_match() const { return variables_.has_value(); }
  bool has_variable(std::string_view name) const;
  /// Whether the value is the start of the one source's rows.
  bool is_start(const Expr& value) const;

  /// These throw errors that point at the name.
  Expr column(const Name& name) const;
  Expr column(const Name& qualifier, const Name& name) const;
  bool has_table(std::string_view alias) const;
  bool has_column(const std::string& name) const;
  /// Whether `name.field` can be a member of a JSON column.
  bool has_json_column(const Name& name) const;
  /// The columns of `*` or `qualifier.*`, without those that it excludes.
  Row star(const SelectItem& star) const;
  /// Every column of the layout, under the name that it has there.
  Row all_columns() const;
  /// Nothing unless the name is that of a field which became the lifetime, and is no column.
  std::optional<TimeColumn::Role> time_role(std::string_view name) const;
  /// That of the row itself.
  Expr lifetime(TimeColumn::Role role) const;
  /// Of the innermost FROM.
  TimeKind time_kind() const { return time_kind_; }

 private:
  const Layout::Table& table(const Name& qualifier, const Scope*& owner) const;
  /// Of the one table that has it, or of `only`.
  std::optional<Expr> time_column(const Name& name, const Layout::Table* only) const;
  [[noreturn]] void fail_unknown(const Name& name, const Layout::Table* only) const;

  const Layout* layout_ = nullptr;
  const Row* row_ = nullptr;
  const Scope* outer_ = nullptr;
  const Row* aliases_ = nullptr;
  std::span<const SelectItem> later_items_;
  std::span<const NamedWindow> windows_;
  std::optional<std::span<const std::string>> variables_;
  TimeKind time_kind_ = TimeKind::timeless;
};

}  // namespace whilst::sql
