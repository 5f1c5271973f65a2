#include <fmt/core.h>

#include <whilst/producer.hpp>

#include "engine/runtime/runtime_state.hpp"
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

EventBatch EventBuilder::take() {
  EventBatch events{.starts = std::exchange(starts_, {}).share(),
                    .ends = std::exchange(ends_, {}).share(),
                    .kinds = std::exchange(kinds_, {}).share()};
  for (ColumnBuilder& column : columns_) {
    events.columns.push_back(std::exchange(column, ColumnBuilder(column.type())).share());
  }
  return events;
}

const Schema& BatchProducer::schema() const { return state_->plan().inputs[input_].schema; }

Time BatchProducer::current_cti() const { return state_->graph().input_cti(input_); }

void BatchProducer::push(EventBatch events) {
  if (events.size() == 0) return;
  const InputUse& input = state_->plan().inputs[input_];
  if (const std::string problem = layout_problem(events, input); !problem.empty()) {
    throw QueryError(fmt::format("a batch for input {} {}", quote(input.name), problem));
  }
  for (std::size_t i = 0; i < input.reads.size(); ++i) {
    if (!input.reads[i]) events.columns[i] = {};
  }
  state_->send(input_, std::move(events));
}

void BatchProducer::cti(Instant time) { state_->send(input_, time.time()); }

void BatchProducer::bad_record(std::int64_t line, std::string reason, std::string text,
                               std::string source) {
  state_->send(input_, detail::RuntimeState::BadRecord{{line, std::move(text), std::move(source)},
                                                       std::move(reason)});
}

EventBuilder& BatchProducer::next_event() { return state_->next_event(input_); }

}  // namespace whilst
