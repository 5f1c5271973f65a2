#pragma once

#include <map>

#include "adapters/formats/values/field_readers.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/data/batch.hpp"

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
    bindings_.clear();
  }
  /// Sets the field or the record's problem. Unless `evaluates`, the field is null.
  void add_to(TextRecord& record, FieldMap& fields, bool evaluates);
  /// The same for each record. The block ends before one that has a problem.
  void add_to(RecordBlock& block, FieldMap& fields, std::string_view file, bool evaluates);
  /// Whether the records so far bear on the time of the next.
  bool depends_on_order() const { return is_impure_ || readers_.depend_on_order(); }

 private:
  enum class Reading : std::uint8_t { as_it_looks, with_timestamps, as_text };

  /// Some records, by their numbers.
  struct Job {
    std::function<Cell(std::size_t field, RowIndex row)> cell;
    std::function<void(RowIndex row, Cell time)> on_time;
    std::function<void(RowIndex row, const std::string& reason)> on_fault;
  };

  /// A bound expression, or why there is none.
  struct Binding {
    std::optional<Expr> expr;
    std::exception_ptr error;
  };

  Type type_of(std::size_t field, const Cell& cell, Reading reading);
  const Binding& bind(const std::vector<Type>& types);
  void compute(const Job& job, Rows rows, Reading reading, std::exception_ptr first_error = {});
  void compute(const Job& job, Rows rows, const Expr& expr, std::span<const Type> types);
  /// Its text is in `text_`, or in the column.
  Cell cell_of(const Column& results, std::size_t row);

  Setting setting_;
  RecordExpression expression_;
  CellReader cells_;
  FieldReaders readers_{cells_, nullptr};
  std::vector<std::optional<Type>> declared_;
  std::map<std::vector<Type>, Binding> bindings_;
  /// Whether the records turned out to have a field of that very name.
  std::optional<bool> is_name_;
  bool has_bound_ = false;
  bool is_impure_ = false;
  std::string text_;
};

}  // namespace whilst
