#include "adapters/connectors/columns/send_frame.hpp"

#include <fmt/core.h>

#include <whilst/runtime.hpp>

#include "adapters/connectors/columns/column_source.hpp"

namespace whilst {
namespace {

sql::Declaration declaration_of_host_input(const InputSpec& input) {
  sql::Declaration declared{.name = {input.name, {}}, .columns = input.schema};
  if (input.options.time == TimeKind::timeless) add_default(declared, "shape", "table");
  if (input.options.points) add_default(declared, "shape", "point");
  if (input.options.arrival)
    declared.settings.add(
        {.name = "time", .value = "arrival()", .name_at = {}, .value_at = {}, .is_arrival = true});
  return declared;
}

void check_kind_of_frame(TimeKind given, const InputSpec& input) {
  const TimeKind wanted = input.options.time;
  if (given == wanted || given == TimeKind::any ||
      (wanted == TimeKind::any && given != TimeKind::timeless))
    return;
  throw QueryError(fmt::format("input {} needs {} in `time`, or in `start` and `end`",
                               quote(input.name),
                               wanted == TimeKind::ticks ? "whole numbers" : "timestamps"));
}

}  // namespace

void decode_frame(const DataFrame& frame, const InputSpec& input, const DecoderTarget& target) {
  if (frame.size() == 0) return;
  const Extensions none;
  ColumnSource source(declaration_of_host_input(input),
                      {.extensions = &none,
                       .notify = [](const std::string& /*notice*/) {},
                       .names_files = false,
                       .is_served = true},
                      frame);
  check_kind_of_frame(source.options().time, input);
  source.set_use({input.name, input.schema, std::vector(input.schema.size(), true), true});
  const auto pass_on = [&](Entry::Body body, std::string copies) {
    if (!std::holds_alternative<Entry::End>(body)) target(std::move(body), std::move(copies));
  };
  source.send_to(pass_on, {RuntimeOptions().batch_size});
  while (source.send_more() != ColumnSource::Outcome::ended) {
  }
}

SendResult send(BatchProducer& producer, const DataFrame& frame) {
  SendResult result = SendResult::queued;
  decode_frame(frame, detail::input_of(producer), [&](Entry::Body body, std::string copies) {
    if (result == SendResult::queued)
      result = send_to(producer, std::move(body), std::move(copies));
  });
  return result;
}

}  // namespace whilst
