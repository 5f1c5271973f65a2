#pragma once

#include <map>

#include "adapters/formats/values/field_readers.hpp"
#include "adapters/formats/wire.hpp"

namespace whilst {

/// A time option that is an expression. It adds a field to each record, named by its own text.
///
/// Times are needed before types have been inferred, so a field with no declared type is taken as
/// it looks in each record: a number, a BOOL or JSON, and otherwise a STRING. If the expression
/// cannot take those, times are TIMESTAMPs and words such as NA are null; and failing that,
/// everything is a STRING.
class ComputedTime {
 public:
  ComputedTime(Setting setting, CellReader cells, const Schema& declared);
  /// One for each of the options that is an expression.
  static std::vector<ComputedTime> all_of(const TimeOptions& options, const Schema& declared);

  const Setting& setting() const { return setting_; }
  /// The fields that the input must have.
  std::vector<std::string> needs() const;

  /// From now on its fields are read by these.
  void follow(std::shared_ptr<Conventions> conventions) {
    readers_ = {cells_, std::move(conventions)};
  }
  /// Sets the field or the record's problem. Unless `evaluates`, the field is null.
  void add_to(TextRecord& record, FieldMap& fields, bool evaluates);

 private:
  enum class Reading : std::uint8_t { as_it_looks, with_timestamps, as_text };

  /// A bound expression, or why there is none.
  struct Binding {
    std::optional<Expr> expr;
    std::exception_ptr error;
  };

  Type type_of(std::size_t field, const Cell& cell, Reading reading);
  const Binding& bind(const std::vector<Type>& types);
  /// These throw RunError for a bad record.
  Value compute(std::span<const Cell> cells);
  Column column_of(std::size_t field, const Cell& cell, Type type);

  Setting setting_;
  RecordExpression expression_;
  CellReader cells_;
  FieldReaders readers_{cells_, nullptr};
  std::vector<std::optional<Type>> declared_;
  std::map<std::vector<Type>, Binding> bindings_;
  /// Whether the records turned out to have a field of that very name.
  std::optional<bool> is_name_;
  bool has_bound_ = false;
  std::string text_;
};

}  // namespace whilst
