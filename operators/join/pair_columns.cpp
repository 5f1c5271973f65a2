#include "operators/join/pair_columns.hpp"

namespace whilst {

Column pair_column(const JoinSides& sides, const PairRows& pairs, std::size_t position) {
  const Port side = position < sides[kLeft].width() ? kLeft : kRight;
  if (side == kRight) position -= sides[kLeft].width();
  return sides[side].rows().columns().share(position).gather(pairs[side]);
}

Buffer<RowIndex> select_pairs(const Expr& residual, const JoinSides& sides, const PairRows& pairs,
                              Faults& faults) {
  ColumnSet read(sides[kLeft].width() + sides[kRight].width());
  mark_columns(residual, read);
  std::vector<Column> columns(read.size());
  for (const std::size_t position : members(read))
    columns[position] = pair_column(sides, pairs, position);
  return select_rows(residual, columns, pairs[kLeft].size(), faults);
}

}  // namespace whilst
