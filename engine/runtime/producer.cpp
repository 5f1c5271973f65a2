#include <fmt/core.h>

#include <whilst/producer.hpp>

#include "engine/runtime/feed.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

bool fits(const Column& column, Type type, std::size_t size) {
  return column.type() == type && column.size() == size &&
         (column.nulls().empty() || column.nulls().size() == size);
}

/// What is wrong with the batch's layout, if anything.
std::string layout_problem(const EventBatch& events, const InputUse& input) {
  const std::size_t size = events.size();
  if (events.columns.size() != input.schema.size()) {
    return fmt::format("has {}, not {}", count_of(events.columns.size(), "column"),
                       input.schema.size());
  }
  for (std::size_t i = 0; i < input.schema.size(); ++i) {
    const Field& field = input.schema[i];
    if (input.reads[i] && !fits(events.columns[i], field.type, size)) {
      return fmt::format("needs {} of type {} in column {}", count_of(size, "value"),
                         type_name(field.type), quote(field.name));
    }
  }
  for (const std::size_t part : {events.ends.size(), events.kinds.size(), events.lines.size()}) {
    if (part != 0 && part != size) return "has parts of different lengths";
  }
  for (const Column* part : {&events.edge_ids, &events.texts, &events.sources}) {
    if (part->size() != 0 && !fits(*part, Type::string, size)) {
      return "needs one STRING for each event in `edge_ids`, `texts` and `sources`";
    }
  }
  return {};
}

}  // namespace

EventBuilder::EventBuilder(const Schema& schema) {
  for (const Field& field : schema) columns_.emplace_back(field.type);
}

std::size_t EventBuilder::bytes() const {
  std::size_t total = starts_.bytes() + ends_.bytes();
  for (const ColumnBuilder& column : columns_) total += column.bytes();
  return total;
}

void EventBuilder::reserve(std::size_t events) {
  starts_.prepare(events);
  ends_.prepare(events);
  for (ColumnBuilder& column : columns_) column.reserve(events);
}

EventBatch EventBuilder::take() {
  EventBatch events{.starts = std::exchange(starts_, {}).share(),
                    .ends = std::exchange(ends_, {}).share(),
                    .kinds = std::exchange(kinds_, {}).share()};
  for (ColumnBuilder& column : columns_) {
    events.columns.push_back(std::exchange(column, ColumnBuilder(column.type())).share());
  }
  return events;
}

using detail::Message;

BatchProducer::BatchProducer(std::unique_ptr<detail::Feed> feed) : feed_(std::move(feed)) {}
BatchProducer::BatchProducer(BatchProducer&& other) noexcept = default;
BatchProducer& BatchProducer::operator=(BatchProducer&& other) noexcept = default;
BatchProducer::~BatchProducer() = default;

const Schema& BatchProducer::schema() const { return feed_->port().use.schema; }

Time BatchProducer::current_cti() const { return feed_->port().inbox->cti; }

bool BatchProducer::is_full() const { return feed_->port().inbox->is_full(); }

SendResult BatchProducer::push(EventBatch events) {
  if (events.size() == 0) return SendResult::queued;
  const InputUse& input = feed_->port().use;
  if (const std::string problem = layout_problem(events, input); !problem.empty()) {
    throw QueryError(fmt::format("a batch for input {} {}", quote(input.name), problem));
  }
  for (std::size_t i = 0; i < input.reads.size(); ++i) {
    const bool is_kept = feed_->port().keeps_unread_columns &&
                         fits(events.columns[i], input.schema[i].type, events.size());
    if (!input.reads[i] && !is_kept) events.columns[i] = {};
  }
  return feed_->push(std::move(events));
}

SendResult BatchProducer::cti(Instant time) {
  if (time.time() != kForever) return feed_->send(Entry::Cti{time.time()});
  end_input();
  return SendResult::queued;
}

SendResult BatchProducer::bad_record(std::int64_t line, std::string reason, std::string text,
                                     std::string source) {
  return detail::send_bad_record(*this,
                                 {{line, std::move(text), std::move(source)}, std::move(reason)});
}

SendResult detail::send_bad_record(BatchProducer& producer, Entry::BadRecord bad) {
  const std::size_t bytes = bad.reason.size() + bad.origin.text.size();
  return producer.internals().send(std::move(bad), bytes);
}

SendResult BatchProducer::sync(std::function<void()> done) {
  return feed_->send_at_once(Message::Sync{std::move(done)});
}

const InputSpec& detail::input_of(BatchProducer& producer) {
  return *producer.internals().port().spec;
}

void detail::attach_original(BatchProducer& producer, std::string original) {
  producer.internals().set_original(std::move(original));
}

void detail::attach_position(BatchProducer& producer, std::string position) {
  producer.internals().set_position(std::move(position));
}

void detail::attach_arrival(BatchProducer& producer, Time arrival) {
  producer.internals().set_arrival(arrival);
}

void BatchProducer::keep_awake() { feed_->port().inbox->keep_awake(); }

void BatchProducer::close() { feed_->close(); }

void BatchProducer::end_input() { feed_->end_input(); }

SendResult BatchProducer::add(EventKind kind, Time start, Time end, const void* row,
                              WriteRow write) {
  return feed_->add(kind, start, end, row, write);
}

}  // namespace whilst
