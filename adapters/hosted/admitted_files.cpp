#include "adapters/hosted/admitted_files.hpp"

#include <fmt/core.h>

#include "engine/store/frames.hpp"
#include "engine/text/wording.hpp"

namespace whilst::hosted {

AdmittedFiles::AdmittedFiles(const Script& script, std::size_t input, FileShare share,
                             Position resumed, std::size_t batch_size, Target target)
    : target_(std::move(target)),
      use_(script.use_of(input)),
      files_(script.open_files(input)),
      is_whole_(share.count == 1),
      resumed_(resumed),
      ingress_(InputSpec::checked({use_.name, use_.schema, files_->options()}), members(use_.reads),
               {.batch_size = batch_size,
                .time_kind = script.plan().time_kind(),
                .on_reject =
                    [this](const Reject& reject) {
                      if (!is_skipping()) target_.reject(reject);
                    }}),
      admitted_(batch_size),
      open_(false, batch_size) {
  admitted_.connect(*this, 0, admitted_);
  if (share.count > files_->most_shares()) refuse_other_files();
  files_->set_share(share);
  files_->set_use(use_);
  files_->send_to([this](const Entry::Body& body, const std::string& /*copies*/) { take(body); },
                  {.batch_size = batch_size, .keep_text = true});
}

void AdmittedFiles::read() { files_->send_more(); }

void AdmittedFiles::take(const Entry::Body& body) {
  if (const auto* events = std::get_if<EventBatch>(&body)) {
    const std::size_t known = std::min(position().records - position_.records, events->size());
    take_events(events->slice(0, known));
    take_events(events->slice(known, events->size() - known));
  } else if (const auto* cti = std::get_if<Entry::Cti>(&body)) {
    ingress_.push_cti(cti->time, {}, admitted_);
  } else if (const auto* bad = std::get_if<Entry::BadRecord>(&body)) {
    take_bad(*bad);
  } else {
    ingress_.end(admitted_);
    pass("");
    if (is_skipping()) refuse_other_files();
  }
}

/// One that some outputs can use is admitted as an event, and sent on as a bad record.
void AdmittedFiles::take_bad(const Entry::BadRecord& bad) {
  if (bad.remainder.size() == 0) {
    ingress_.reject_bad(bad.origin, bad.reason);
    pass(bad.origin.text);
    return;
  }
  partly_bad_ = &bad;
  take_events(with_nulls_for_bad_values(bad.remainder, use_));
  partly_bad_ = nullptr;
}

void AdmittedFiles::send(EventBatch events) const {
  if (partly_bad_ == nullptr) {
    target_.send(std::move(events));
    return;
  }
  events.columns = partly_bad_->remainder.columns;
  target_.send(Entry::BadRecord{partly_bad_->origin, partly_bad_->reason, std::move(events)});
}

void AdmittedFiles::pass(std::string_view record) {
  position_ = {position_.records + 1, 31 * position_.fingerprint + checksum(record)};
  if (position_.records == resumed_.records && position_.fingerprint != resumed_.fingerprint)
    refuse_other_files();
}

void AdmittedFiles::refuse_other_files() const {
  throw QueryError(fmt::format(
      "{} does not begin with the records that input {} had read when its state was saved",
      printable(files_->place()), quote(use_.name)));
}

void AdmittedFiles::take_events(const EventBatch& events) {
  if (events.size() == 0) return;
  if (!is_whole_ && !events.kinds.empty())
    throw QueryError(fmt::format(
        "input {} has edges, which need one reader for all its files; set `shape` to 'edge'",
        quote(use_.name)));
  taking_ = &events;
  ingress_.push(events, {}, admitted_);
  for (std::size_t row = 0; row < events.size(); ++row) pass(events.texts.string(row));
}

/// With a place for each column of the input, read or not.
EventBatch AdmittedFiles::as_events(const Batch& batch) const {
  EventBatch events{batch.starts, batch.ends, std::vector<Column>(use_.schema.size())};
  auto next = batch.columns.begin();
  for (const std::size_t column : members(use_.reads)) events.columns[column] = *next++;
  return events;
}

void AdmittedFiles::on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) {
  open_.hold(batch);
  if (is_skipping()) return;
  EventBatch events = as_events(batch);
  events.lines = taking_->lines.gather(batch.records);
  events.sources = taking_->sources.gather(batch.records);
  Buffer<EventKind> kinds;
  for (const EventId id : batch.ids)
    kinds.push_back(id == kWhole ? EventKind::interval : EventKind::start_edge);
  events.kinds = kinds.share();
  send(std::move(events));
}

void AdmittedFiles::on_closes(Port /*port*/, const Closes& closes, Output& /*out*/) {
  const Batch ended = open_.close(closes);
  if (is_skipping() || ended.empty()) return;
  EventBatch events = as_events(ended);
  events.kinds = Buffer(ended.size(), EventKind::end_edge).share();
  send(std::move(events));
}

/// A table, or an input that ends before the others, must not wait for their CTIs. One share
/// cannot speak for the rest.
void AdmittedFiles::on_cti(Port /*port*/, Time cti, Output& /*out*/) {
  if (cti == kForever && is_whole_ && !is_skipping()) target_.send(Entry::End());
}

}  // namespace whilst::hosted
