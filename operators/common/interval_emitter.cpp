#include "operators/common/interval_emitter.hpp"

#include "engine/data/lookahead.hpp"
#include "engine/state/row_log.hpp"

namespace whilst {

void IntervalEmitter::announce(List parts) {
  if (!announces_) return;
  const auto fetch = lookahead(states_, parts, &Part::row);
  BranchlessAppender announced(announced_, parts.size());
  EventId* states = states_.data();
  IdSource ids = ids_;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    fetch(i);
    const Part& part = parts[i];
    const EventId id = ids.next();
    const EventId state = states[part.row];
    announced.add_if(state == kWhole, {part.from, id, part.row});
    states[part.row] = choose(state == kWhole, id, state);
  }
  ids_ = ids;
}

/// `on_row` is given each row, its state with no part under way, and whether one had been
/// announced. It returns the new state.
template <class OnRow>
void IntervalEmitter::end_each(List parts, OnRow on_row) {
  BranchlessAppender whole(whole_, parts.size());
  if (!announces_) {
    for (const Part& part : parts) whole.add_if(part.from < part.until, part);
    return;
  }
  const auto fetch = lookahead(states_, parts, &Part::row);
  closes_.add_each(parts.size(), [&, states = states_.data()](std::size_t i) {
    fetch(i);
    const Part part = parts[i];
    const EventId state = states[part.row];
    const EventId id = choose(state == kFinished, kWhole, state);
    whole.add_if(all_hold(state == kWhole, part.from < part.until), part);
    states[part.row] = on_row(part.row, state ^ id, id != kWhole);
    return std::pair(id, part.until);
  });
}

void IntervalEmitter::end(List parts, Buffer<RowIndex>* closed_rows) {
  if (closed_rows == nullptr) {
    end_each(parts, [](RowIndex /*row*/, EventId state, bool /*was_announced*/) { return state; });
    return;
  }
  BranchlessAppender closed(*closed_rows, parts.size());
  end_each(parts, [&](RowIndex row, EventId state, bool was_announced) {
    closed.add_if(was_announced, row);
    return state;
  });
}

void IntervalEmitter::finish(List parts) {
  end_each(parts,
           [](RowIndex /*row*/, EventId /*state*/, bool /*was_announced*/) { return kFinished; });
}

std::vector<Column> IntervalEmitter::values_of(Rows rows, const ColumnStore& columns) const {
  std::vector<Column> values;
  values.reserve(outputs_.size());
  for (const std::size_t column : outputs_) values.push_back(columns.share(column).gather(rows));
  return values;
}

void IntervalEmitter::send(const ColumnStore& columns, Output& out, std::span<const Column> more) {
  if (!whole_.empty()) {
    Batch batch{.starts = array_of(whole_, &Part::from),
                .ends = array_of(whole_, &Part::until),
                .columns = values_of(array_of(whole_, &Part::row), columns)};
    batch.columns.insert(batch.columns.end(), more.begin(), more.end());
    whole_.clear();
    out.send(batch);
  }
  if (!announced_.empty()) {
    const Batch batch{.starts = array_of(announced_, &Announced::from),
                      .ends = Buffer(announced_.size(), kForever).share(),
                      .ids = array_of(announced_, &Announced::id),
                      .columns = values_of(array_of(announced_, &Announced::row), columns)};
    announced_.clear();
    out.send(batch);
  }
  out.send(closes_.take());
}

void IntervalEmitter::save(Rows rows, SavedTable& table, SavedState& state) const {
  table.set_numbers("id of open part", rows,
                    [&](RowIndex row) { return announces_ ? states_[row] : kWhole; });
  ids_.save("last id of a part", state);
}

void IntervalEmitter::restore(const SavedTable& table, const SavedState& state) {
  Buffer<EventId> states = table.numbers<EventId>("id of open part");
  announces_ = announces_ || !open_among(states).empty();
  if (announces_) states_ = std::move(states);
  ids_.restore("last id of a part", state);
}

}  // namespace whilst
