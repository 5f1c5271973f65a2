#include "adapters/live/broadcast.hpp"

namespace whilst::serve {

void Broadcast::subscribe(const std::shared_ptr<Connection>& connection, std::string preamble) {
  const auto admit = [this, weak = std::weak_ptr(connection),
                      preamble = std::move(preamble)](const std::string& opening) {
    subscribers_.push_back({weak, options_.queue_bytes + opening.size()});
    if (const auto alive = weak.lock())
      alive->send(make_chunk(preamble + framed(opening)), SIZE_MAX);
  };
  // Results from before this moment reach the network ahead of `admit`, and later ones behind it.
  context().runtime->open_events(name().text, [this, admit](const EventBatch& open) {
    flush();
    ++wanted_by_;
    context().network.post(std::bind_front(admit, opening_text(open)));
  });
}

void Broadcast::retire() {
  // Behind the results that are on their way.
  context().network.post([subscribers = subscribers_] {
    for (const Subscriber& subscriber : subscribers) {
      if (const auto connection = subscriber.connection.lock()) connection->finish();
    }
  });
}

void Broadcast::tick() {
  wanted_by_ -= std::erase_if(subscribers_, [](const Subscriber& subscriber) {
    const std::shared_ptr<Connection> connection = subscriber.connection.lock();
    return connection == nullptr || !connection->is_open();
  });
}

void Broadcast::report(Report& report) {
  tick();
  report.count("/subscribers", subscribers_.size(),
               {"output_subscribers", "On sockets and over HTTP."});
}

void Broadcast::hand_over(Chunk text) {
  context().network.post([this, text = std::move(text)] { deliver(text); });
}

void Broadcast::deliver(Chunk text) {
  if (options_.as_events) text = make_chunk(framed(*text));
  for (const auto& [weak, limit] : subscribers_) {
    if (const auto connection = weak.lock()) connection->send(text, limit);
  }
}

std::string Broadcast::framed(std::string_view lines) const {
  if (!options_.as_events) return std::string(lines);
  std::string events;
  for_each_line(
      lines, [&](std::string_view line) { events.append("data: ").append(line).append("\n\n"); });
  return events;
}

}  // namespace whilst::serve
