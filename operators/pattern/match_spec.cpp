#include "operators/pattern/match_spec.hpp"

namespace whilst {

bool MatchSpec::numbers_matches() const {
  return std::ranges::count(measures, MatchTerm::Kind::number, &MatchTerm::kind) > 0;
}

ColumnSet MatchSpec::stored_columns(std::size_t width) const {
  ColumnSet read(width + 1);
  for (const auto* terms : {&remembered, &measures}) {
    for (const MatchTerm& term : *terms) {
      for (const Expr& value : term.values) mark_columns(value, read);
    }
  }
  return {read.begin() + 1, read.end()};
}

Column evaluate_at(const Expr& value, std::span<const Column> columns,
                   std::span<const std::int64_t> rows, Faults& faults) {
  const Buffer<RowIndex> present =
      rows_where(rows.size(), [&](RowIndex i) { return rows[i] != LabelledRow::kNone; });
  if (present.empty()) return Column::repeat(Value::null_of(value.type()), rows.size());
  Buffer<RowIndex> sources(present.size());
  Buffer<std::int64_t> labels(present.size());
  for (std::size_t i = 0; i < present.size(); ++i) {
    sources[i] = LabelledRow::row(rows[present[i]]);
    labels[i] = rows[present[i]];
  }
  ColumnSet read(columns.size() + 1);
  mark_columns(value, read);
  std::vector<Column> labelled(read.size());
  labelled[0] = {Type::integer, labels.share()};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (read[i + 1]) labelled[i + 1] = columns[i].gather(sources);
  }
  const std::size_t earlier = faults.size();
  Column values = evaluate(value, labelled, present.size(), faults);
  for (Fault& fault : std::span(faults).subspan(earlier)) fault.row = present[fault.row];
  if (present.size() == rows.size()) return values;
  return gather_or_null(values, value.type(), renumbering(rows.size(), present));
}

}  // namespace whilst
