#include "adapters/connectors/reload/row_schedule.hpp"

#include "adapters/formats/record_copy.hpp"

namespace whilst::serve {

void TakenRows::see(const Entry& entry) {
  if (const auto* promise = entry.as<Entry::Cti>()) {
    cti = promise->time;
    just_ended.clear();
  }
  const auto* edges = entry.as<EventBatch>();
  for (std::size_t row = 0; edges != nullptr && row < edges->size(); ++row) {
    const std::string key(edges->edge_ids.string(row));
    open[key] = {edges->starts[row], edges->ends[row]};
    if (edges->kind(row) == EventKind::start_edge) continue;
    open.erase(key);
    just_ended.insert(key);
  }
}

RowSchedule::RowSchedule(BatchProducer producer, Listing listing, TakenRows taken, Time now)
    : producer_(std::move(producer)), now_(std::max(now, taken.cti)), edges_(producer_.schema()) {
  for (ListedRow& row : listing) resume(std::move(row), taken);
  for (const auto& [key, lifetime] : taken.open) {
    const auto [start, end] = lifetime;
    add_edge(EventKind::end_edge,
             {key, start, end, Record(producer_.schema().size()), empty_copy()},
             std::min(end, now_));
  }
  add_due_edges();
  send();
}

void RowSchedule::resume(ListedRow row, TakenRows& taken) {
  const auto listed = taken.listed.find(row.key);
  if (const auto open = taken.open.extract(row.key)) {
    row.start = open.mapped().first;
    add(std::move(row), Stage::open);
  } else if (listed != taken.listed.end() && listed->second >= taken.cti &&
             !taken.just_ended.contains(row.key)) {
    // It may have fallen due while the server was down.
    row.start = listed->second;
    const Stage stage = row.start < row.end ? Stage::coming : Stage::over;
    add(std::move(row), stage);
  } else if (listed != taken.listed.end() && row.end <= now_) {
    row.start = listed->second;
    add(std::move(row), Stage::over);
  } else {
    add_new(std::move(row));
  }
}

void RowSchedule::replace(Listing listing, Time now) {
  now_ = std::max(now_, now);
  add_due_edges();
  std::map<std::string, Scheduled> gone = std::exchange(rows_, {});
  for (ListedRow& row : listing) {
    if (!rows_.insert(gone.extract(row.key)).inserted) add_new(std::move(row));
  }
  for (const auto& [key, scheduled] : gone) {
    due_.erase(scheduled.due);
    if (scheduled.stage == Stage::open) add_edge(EventKind::end_edge, scheduled.row, now_);
  }
  send();
}

void RowSchedule::advance(Time now) {
  if (now <= now_) return;
  now_ = now;
  add_due_edges();
  send();
}

std::map<std::string, Time> RowSchedule::listed() const {
  std::map<std::string, Time> starts;
  for (const auto& [key, scheduled] : rows_)
    starts.emplace_hint(starts.end(), key, scheduled.row.start);
  return starts;
}

void RowSchedule::add_new(ListedRow row) {
  row.start = std::max(row.start, now_);
  const Stage stage = row.start < row.end ? Stage::coming : Stage::over;
  if (stage == Stage::over) ++expired_;
  add(std::move(row), stage);
}

void RowSchedule::add(ListedRow row, Stage stage) {
  const Due due(stage == Stage::open ? row.end : row.start, ++rows_seen_);
  Scheduled& scheduled = rows_[row.key];
  scheduled = {std::move(row), stage, due};
  if (stage != Stage::over) due_.emplace(due, &scheduled);
}

void RowSchedule::add_due_edges() {
  while (!due_.empty() && due_.begin()->first.first < now_) {
    Scheduled& next = *due_.extract(due_.begin()).mapped();
    const bool ends = next.stage == Stage::open;
    add_edge(ends ? EventKind::end_edge : EventKind::start_edge, next.row, next.row.end);
    next.stage = ends ? Stage::over : Stage::open;
    next.due.first = next.row.end;
    if (!ends) due_.emplace(next.due, &next);
  }
}

void RowSchedule::add_edge(EventKind kind, const ListedRow& row, Time end) {
  for (std::size_t i = 0; i < row.values.size(); ++i) edges_.columns()[i].add(row.values[i]);
  edges_.add(kind, row.start, end);
  ids_.add_string(row.key);
  copies_ += row.copy;
}

void RowSchedule::send() {
  if (edges_.size() > 0) {
    EventBatch edges = edges_.take();
    edges.edge_ids = std::exchange(ids_, ColumnBuilder(Type::string)).share();
    detail::attach_original(producer_, std::exchange(copies_, {}));
    producer_.push(std::move(edges));
  }
  producer_.cti(now_);
}

}  // namespace whilst::serve
