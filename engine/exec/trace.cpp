#include "engine/exec/trace.hpp"

namespace whilst {

void Tap::attach(Output& stream, Ingress* ingress) {
  // The graph before this one was reset, which ended its events.
  Batch cut = open_.close_all();
  cut.ends = Buffer(cut.size(), cti_).share();
  keep(cut.gather(rows_where(cut.size(), [&](RowIndex row) { return cut.starts[row] < cti_; })));

  stream.connect(*this, 0, nowhere_);
  ingress_ = ingress;
  if (ingress != nullptr) ingress->set_tap(*this);
}

Batch Tap::wished_for(const Batch& batch) const {
  const Bounds live = Bounds::live_in(wish_.span);
  return batch.gather(rows_where(
      batch.size(), [&](RowIndex row) { return live.admits(batch.starts[row], batch.ends[row]); }));
}

void Tap::on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) {
  events_seen_ += batch.size();
  last_start_ = batch.starts[batch.size() - 1];
  if (taken_ == wish_.most) return;
  Batch taken = wished_for(batch);
  if (taken.empty()) return;
  taken = taken.slice(0, std::min(taken.size(), wish_.most - taken_));
  taken_ += taken.size();
  keep(open_.hold(ingress_ == nullptr ? taken : with_origins(taken)));
}

Batch Tap::with_origins(Batch batch) const {
  ColumnBuilder lines(Type::integer);
  ColumnBuilder texts(Type::string);
  ColumnBuilder sources(Type::string);
  for (const RowIndex record : batch.records) {
    const Origin from = ingress_->origin(record);
    lines.add_integer(from.line);
    texts.add_string(from.text);
    sources.add_string(from.source);
  }
  batch.columns.insert(batch.columns.end(), {lines.share(), texts.share(), sources.share()});
  return batch;
}

Origin Tap::origin(const Batch& events, RowIndex row) {
  const auto columns = std::span(events.columns).last<3>();
  return {columns[0].integer(row), std::string(columns[1].string(row)),
          std::string(columns[2].string(row))};
}

void Tap::keep(const Batch& whole) {
  if (!whole.empty()) whole_.append(whole);
}

void Tap::on_closes(Port /*port*/, const Closes& closes, Output& /*out*/) {
  keep(wished_for(open_.close(closes)));
}

void Tap::on_cti(Port /*port*/, Time cti, Output& /*out*/) {
  constexpr std::size_t kMostCtis = 2000;
  cti_ = cti;
  if (cti == kForever || ctis_seen_++ % cti_stride_ != 0) return;
  ctis_.push_back(cti);
  if (ctis_.size() < kMostCtis) return;
  for (std::size_t i = 0; i < kMostCtis / 2; ++i) ctis_[i] = ctis_[2 * i];
  ctis_.resize(kMostCtis / 2);
  cti_stride_ *= 2;
}

void Tap::leave_out(LeftOut record) {
  ++left_out_seen_;
  const bool is_bad = record.event.empty();
  record.time = is_bad ? last_start_ : record.event.starts[0];
  kept_last_left_out_ =
      left_out_.size() < wish_.most_left_out && (is_bad || !wished_for(record.event).empty());
  if (!kept_last_left_out_) return;
  // A copy, since its strings would keep the whole batch's text in memory.
  BatchBuilder own;
  if (!is_bad) own.append(record.event);
  record.event = own.share();
  left_out_.push_back(std::move(record));
}

void Tap::open_last_left_out(std::string_view key) {
  if (kept_last_left_out_) open_left_out_.emplace(key, left_out_.size() - 1);
}

void Tap::close_left_out(std::string_view key, Time end) {
  const auto open = open_left_out_.find(key);
  if (open == open_left_out_.end()) return;
  left_out_[open->second].event.ends = std::vector{end};
  open_left_out_.erase(open);
}

void Tap::finish() {
  keep(open_.close_all());
  events_ = whole_.share();
}

void Trace::wish_for(const PlanNode& node, Tap::Wish wish) {
  Tap::Wish& known = wishes_.try_emplace(&node, wish).first->second;
  known = {known.span.hull(wish.span), std::max(known.most, wish.most),
           std::max(known.most_left_out, wish.most_left_out)};
}

void Trace::attach(const PlanNode& node, Output& stream, Ingress* ingress) {
  const auto wish = wishes_.find(&node);
  if (wish != wishes_.end())
    taps_.try_emplace(&node, wish->second).first->second.attach(stream, ingress);
}

bool Trace::has_left_out_any() const {
  return std::ranges::any_of(taps_, [](const auto& tap) { return !tap.second.left_out().empty(); });
}

void Trace::finish() {
  for (auto& [node, tap] : taps_) tap.finish();
}

}  // namespace whilst
