#include "adapters/formats/computed_time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "adapters/formats/values/type_guess.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/expr/evaluate.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// Leaves an outermost CAST, or the zone of an outermost strptime, to the reader of the result.
/// That sees the column's other values, and so can settle more.
Expr left_to_reader(const Expr& time, const CellReader& cells) {
  const std::vector<Expr>& args = time.node().args;
  if (is_call_of(time, "CAST") && time.type() == Type::timestamp && args[0].type() == Type::string)
    return args[0];
  const bool is_local = cells.times().zone() && is_call_of(time, "strptime") && args.size() == 2 &&
                        is_literal(args[1]) &&
                        !ParsePattern(args[1].node().value.string()).has_offset();
  return is_local ? call("strftime", {call("strptime", {args[0], args[1], "UTC"}), "%FT%T.%9f"})
                  : time;
}

/// Makes CAST and strptime read text in the input's zone, and not in UTC.
Expr in_zone(const Expr& time, const CellReader& cells) {
  const std::optional<TimeZone>& zone = cells.times().zone();
  if (!zone) return time;
  return replace_parts(time, [&](const Expr& part) -> std::optional<Expr> {
    const std::vector<Expr>& args = part.node().args;
    if (is_call_of(part, "strptime") && args.size() == 2)
      return call("strptime", {args[0], args[1], zone->name()});
    const bool is_strict = is_call_of(part, "CAST");
    if (part.type() != Type::timestamp || !(is_strict || is_call_of(part, "TRY_CAST")))
      return std::nullopt;
    const auto read = [=](std::span<const Column> texts, std::size_t row, ColumnBuilder& result) {
      const Cell cell{Cell::Kind::text, texts[0].is_null(row) ? "" : texts[0].string(row)};
      const Parsed parsed = cells.time(cell, TimeKind::calendar);
      if (!parsed.has_value() && is_strict && !cell.is_blank())
        throw RunError("the text " + cells.why_no_time(cell, TimeKind::calendar));
      parsed.has_value() ? result.add_integer(parsed.value) : result.add_null();
    };
    return call_opaque(read, Type::timestamp, {cast(args[0], Type::string)});
  });
}

Cell cell_named(std::string_view name, const TextRecord& record, const FieldMap& fields) {
  const std::size_t slot = fields.look_up(name).slot;
  return slot < record.cells.size() ? record.cells[slot] : Cell();
}

}  // namespace

ComputedTime::ComputedTime(Setting setting, CellReader cells, const Schema& declared)
    : setting_(std::move(setting)),
      expression_(setting_.expression.value_or(RecordExpression())),
      cells_(std::move(cells)) {
  for (const std::string& name : expression_.fields) {
    const auto found = std::ranges::find_if(
        declared, [&](const Field& field) { return same_name(field.name, name); });
    declared_.push_back(found == declared.end() ? std::nullopt : std::optional(found->type));
  }
}

std::vector<std::string> ComputedTime::needs() const {
  return is_name_ == true ? std::vector{setting_.value} : expression_.fields;
}

std::vector<ComputedTime> ComputedTime::all_of(const TimeOptions& options, const Schema& declared) {
  std::vector<ComputedTime> all;
  for (const std::optional<Setting>& time : {options.time, options.start, options.end}) {
    if (time && time->expression) all.emplace_back(*time, options.cells, declared);
  }
  return all;
}

void ComputedTime::add_to(TextRecord& record, FieldMap& fields, bool evaluates) {
  if (!record.problem.empty()) return;
  if (!is_name_ && is_event(record))
    is_name_ = expression_.may_be_name &&
               cell_named(setting_.value, record, fields).kind != Cell::Kind::missing;
  if (is_name_ != false) return;
  const std::size_t slot = fields.share(setting_.value);
  record.cells.resize(fields.names().size());
  record.cells[slot] = {Cell::Kind::no_value};
  if (!evaluates || !is_event(record)) return;

  readers_.turn_to(record.file);
  const auto cell = [&](std::size_t field, RowIndex /*row*/) {
    return cell_named(expression_.fields[field], record, fields);
  };
  const auto on_time = [&](RowIndex /*row*/, Cell time) {
    record.cells[slot] = {time.kind, record.computed[slot].assign(time.text)};
  };
  const auto on_fault = [&](RowIndex /*row*/, const std::string& reason) {
    if (record.problem.empty())
      record.problem = fmt::format("in {}: {}", quote(setting_.name), reason);
  };
  compute({cell, on_time, on_fault}, std::array<RowIndex, 1>{}, Reading::as_it_looks);
}

void ComputedTime::add_to(RecordBlock& block, FieldMap& fields, std::string_view file,
                          bool evaluates) {
  if (is_name_ == true) return;
  keep_whole_events(block);
  readers_.turn_to(file);
  if (!is_name_ || depends_on_order()) block.end_at(0);
  if (block.rows() == 0) return;

  std::vector<RecordBlock::Pieces> needed;
  for (const std::string& name : expression_.fields)
    needed.push_back(block.field(fields.look_up(name).slot));
  const auto cell = [&](std::size_t field, RowIndex row) {
    return needed[field].empty() ? Cell() : needed[field][row].cell();
  };
  std::vector<RecordBlock::Piece> times(block.rows(), {.kind = Cell::Kind::no_value});
  std::vector<std::size_t> offsets(block.rows());
  std::string texts;
  const auto on_time = [&](RowIndex row, Cell time) {
    times[row] = RecordBlock::Piece::of(time.kind, time.text);
    offsets[row] = texts.size();
    texts += time.text;
  };
  const auto on_fault = [&](RowIndex row, const std::string& /*reason*/) { block.end_at(row); };
  const FieldReaders::OfFile before = readers_.current();
  if (evaluates) compute({cell, on_time, on_fault}, all_rows(block.rows()), Reading::as_it_looks);
  if (depends_on_order()) block.end_at(0);
  readers_.current() = before;
  for (std::size_t row = 0; row < block.rows(); ++row)
    times[row].data = texts.data() + offsets[row];
  block.set_field(fields.share(setting_.value), std::span(times).first(block.rows()));
}

Type ComputedTime::type_of(std::size_t field, const Cell& cell, Reading reading) {
  if (cell.is_null()) return Type::null;
  if (reading == Reading::as_text) return Type::string;
  if (reading == Reading::with_timestamps && has_no_value(cell)) return Type::null;
  const CellReader& reader = readers_.of(field, expression_.fields);
  TypeGuess guess;
  guess.see(cell, 0, reader);
  // As a DECIMAL it loses no digit, in arithmetic or in text.
  if (const auto exact =
          guess.type() == Type::real ? Decimal::parse(reader.number(cell)) : std::nullopt)
    return Value(*exact).type();
  if (reading == Reading::as_it_looks)
    return guess.type() == Type::timestamp ? Type::string : guess.type();
  return reader.kind_of_time(cell) == TimeKind::calendar ? Type::timestamp : guess.type();
}

const ComputedTime::Binding& ComputedTime::bind(const std::vector<Type>& types) {
  constexpr std::size_t kMostKept = 1000;
  if (bindings_.size() > kMostKept) bindings_.clear();
  const auto [entry, is_new] = bindings_.try_emplace(types);
  if (!is_new) return entry->second;
  // The script that it binds in is shared by the threads that decode.
  static std::mutex binding;
  const std::scoped_lock lock(binding);
  Schema schema;
  for (const Type type : types) schema.push_back({expression_.fields[schema.size()], type});
  try {
    entry->second.expr = in_zone(left_to_reader(expression_.bind(schema), cells_), cells_);
  } catch (const QueryError&) {
    entry->second.error = std::current_exception();
  }
  return entry->second;
}

/// The rows whose fields have the same types are computed together.
void ComputedTime::compute(const Job& job, Rows rows, Reading reading,
                           std::exception_ptr first_error) {
  std::map<std::vector<Type>, Buffer<RowIndex>> groups;
  std::vector<Type> own(expression_.fields.size());
  for (const RowIndex row : rows) {
    for (std::size_t field = 0; field < own.size(); ++field)
      own[field] =
          declared_[field] ? *declared_[field] : type_of(field, job.cell(field, row), reading);
    groups[own].push_back(row);
  }
  for (const auto& [types, group] : groups) {
    const auto [expr, error] = bind(types);
    if (expr) {
      compute(job, group, *expr, types);
    } else if (reading != Reading::as_text) {
      compute(job, group,
              reading == Reading::as_it_looks ? Reading::with_timestamps : Reading::as_text,
              first_error ? first_error : error);
    } else if (has_bound_) {
      job.on_fault(group[0],
                   "this record's fields do not have the types that the expression needs");
    } else {
      // If it cannot take the first record, the mistake is likely the script's.
      std::rethrow_exception(first_error);
    }
  }
}

void ComputedTime::compute(const Job& job, Rows rows, const Expr& expr,
                           std::span<const Type> types) {
  has_bound_ = true;
  is_impure_ |= !is_pure(expr);
  std::vector<Column> columns;
  CellValue value;
  for (const Type type : types) {
    const std::size_t field = columns.size();
    const CellReader& reader = readers_.of(field, expression_.fields);
    ColumnBuilder column(type);
    for (const RowIndex row : rows) {
      const Cell cell = job.cell(field, row);
      if (!reader.read(cell, type, value)) {
        job.on_fault(row, quote(expression_.fields[field]) + ' ' + reader.why_not(cell, type));
        value.is_null = true;
      }
      value.add_to(column);
    }
    columns.push_back(column.share());
  }
  Faults faults;
  const Column results = evaluate(expr, columns, rows.size(), faults);
  for (const Fault& fault : faults) job.on_fault(rows[fault.row], fault.reason);
  for (const RowIndex row : without_faults(all_rows(rows.size()), faults))
    job.on_time(rows[row], cell_of(results, row));
}

Cell ComputedTime::cell_of(const Column& results, std::size_t row) {
  if (results.type() == Type::string && !results.is_null(row))
    return {Cell::Kind::string, results.string(row)};
  const Value value = results.value(row);
  text_ = to_json(value);
  if (value.type() == Type::duration && !value.is_null()) text_ = json_string(text_ + 's');
  return cell_of_json(text_, text_);
}

}  // namespace whilst
