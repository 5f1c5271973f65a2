#include "adapters/connectors/socket/socket_input.hpp"

#include <fmt/core.h>

#include "engine/plan/input_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {

SocketInput::SocketInput(sql::Declaration declared, const Extensions& extensions)
    : declared_(std::move(declared)),
      options_(read_input_options(declared_.settings)),
      time_options_(TimeOptions::read(declared_.settings)),
      times_(TimeLayout::for_any_record(time_options_)),
      format_(declared_, {}, extensions) {
  check_options();
  computed_times_ = ComputedTime::all_of(time_options_, *declared_.columns);
  options_.progress = options_.progress.value_or(Progress::shared);
  options_.time = times_.kind;
  options_.points = time_options_.shape == InputShape::point ||
                    (time_options_.time && !time_options_.end && !time_options_.shape);
}

void SocketInput::check_options() {
  Settings& settings = declared_.settings;
  if (format_.framing != Framing::lines || format_.is_delimited)
    settings.find("format")->value_at.fail("senders' format is 'jsonl' or 'lines'");
  if (format_.encoding()) settings.find("encoding")->value_at.fail("senders' text is UTF-8");
  if (const Setting* reload = settings.find("reload"))
    reload->name_at.fail("only a file can be reloaded");
  settings.refuse_unknown("an input");
  if (declared_.columns) return;
  declared_.name.at.fail(
      fmt::format("there is no data yet to infer columns from, so list them, as in CREATE INPUT {} "
                  "(host STRING, load DOUBLE)",
                  printable(name())));
}

sql::BoundInput SocketInput::add_to(Query& query) const {
  const auto add = [&] { return query.input(name(), *declared_.columns, options_); };
  return {declared_.name, {declared_.name.at.blame(add), times_.names()}};
}

void SocketInput::set_use(const InputUse& use) {
  use_ = use;
  if (times_.kind != TimeKind::timeless || !use.needs_ctis) return;
  declared_.name.at.fail(
      "the query waits for the whole of this table, and what senders send never ends; give its "
      "rows times, or make it a file with `reload`");
}

bool SocketInput::is_held_to_clock() const {
  return InputSpec{name(), {}, options_, true}.is_held_to_clock();
}

Decoder::Options SocketInput::decoding(bool keep_text, bool is_recorded,
                                       Conventions::Clock clock) const {
  return {.times = times_,
          .time_options = time_options_,
          .conventions = std::make_shared<Conventions>(std::move(clock)),
          .use = use_,
          .keep_text = keep_text,
          .copying = is_recorded ? format_.copying : Copying::none};
}

record::InputDescription SocketInput::describe() const {
  record::InputDescription input(declared_, record::InputDescription::Source::senders, use_.schema);
  input.format = format_.name();
  input.times = times_;
  return input;
}

}  // namespace whilst::serve
