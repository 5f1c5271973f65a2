#include "tests/model/random_input.hpp"

#include <algorithm>

namespace whilst::model {
namespace {

using test::Random;
using Kind = Message::Kind;

Values random_values(Random& random) {
  Values values{.k = random.below(4),
                .s = random.among<std::string>({"", "a", "b", "a string too long to be small"}),
                .x = random.among({-0.0, 0.0, 1.0, 2.5}),
                .n = random.below(6)};
  if (random.one_in(8)) values.k.reset();
  if (random.one_in(8)) values.s.reset();
  if (random.one_in(8)) values.x.reset();
  return values;
}

/// The time that a CTI must not have passed when the message arrives.
Time deadline(const Message& message) {
  return message.kind == Kind::end_edge ? message.end : message.start;
}

void add_records(Random& random, bool with_ids, Delivery& delivery) {
  const auto edges_one_in = random.among<std::int64_t>({1, 3, 1'000'000});
  for (std::size_t i = 0; i < delivery.events.size(); ++i) {
    Event& event = delivery.events[i];
    if (!random.one_in(edges_one_in)) {
      delivery.messages.push_back({Kind::interval, event.start, event.end, event.values, "", i});
      continue;
    }
    event.end_comes_with_start = false;
    const std::string id = with_ids ? std::to_string(i) : "";
    delivery.messages.push_back({Kind::start_edge, event.start, kForever, event.values, id, i});
    if (event.end == kForever) continue;
    delivery.messages.push_back({Kind::end_edge, event.start, event.end, event.values, id, i});
  }
}

void mark_arrivals(Delivery& delivery) {
  std::size_t next = 0;
  for (const Message& message : delivery.messages) {
    if (message.kind == Kind::interval || message.kind == Kind::start_edge)
      delivery.events[message.event].arrival = next++;
  }
}

void disorder(Random& random, std::vector<Message>& messages) {
  random.shuffle(messages);
  if (random.one_in(4)) return;
  std::ranges::stable_sort(messages, {}, deadline);
  const auto reach = random.among<std::size_t>({0, 0, 2, 6});
  for (std::size_t i = 0; i + reach < messages.size(); ++i) {
    std::swap(messages[i], messages[i + random.index(reach + 1)]);
  }
}

/// The least delay that makes nothing late, if there is one.
std::optional<Time> least_delay(const std::vector<Message>& messages) {
  Time latest = kAlways;
  Time delay = 0;
  for (const Message& message : messages) {
    if (deadline(message) == kAlways && latest != kAlways) return std::nullopt;
    latest = std::max(latest, deadline(message));
    delay = std::max(delay, latest - deadline(message));
  }
  return delay;
}

void choose_advance(Random& random, Delivery& delivery) {
  const std::vector<Message>& messages = delivery.messages;
  const bool strict = std::ranges::adjacent_find(messages, std::greater_equal(), &Message::start) ==
                          messages.end() &&
                      std::ranges::all_of(messages, [](const Message& m) {
                        return m.kind == Kind::interval && m.start != kAlways;
                      });
  const std::optional<Time> delay = least_delay(messages);
  if (strict && random.one_in(2)) {
    delivery.options.advance = Advance::strict;
  } else if (delay && !random.one_in(3)) {
    delivery.options.delay = *delay + (random.one_in(4) ? 3 : 0);
  }
}

void add_ctis(Random& random, std::vector<Message>& messages) {
  const auto one_in = random.among<std::int64_t>({1, 3, 1'000'000});
  Time promise = kForever;
  for (std::size_t i = messages.size(); i-- > 0;) {
    promise = std::min(promise, deadline(messages[i]));
    if (promise == kAlways || !random.one_in(one_in)) continue;
    const Time cti = promise - random.among<Time>({0, 0, 1});
    messages.insert(messages.begin() + static_cast<std::ptrdiff_t>(i), {Kind::cti, cti});
  }
  messages.push_back({Kind::cti, kForever});
}

void work_out_ctis(Delivery& delivery) {
  Time cti = kAlways;
  for (Message& message : delivery.messages) {
    const Time time = deadline(message);
    if (message.kind == Kind::cti) {
      cti = std::max(cti, time);
    } else if (delivery.options.advance == Advance::strict) {
      cti = std::max(cti, time + 1);
    } else if (delivery.options.delay && time >= kAlways + delivery.options.delay->ticks()) {
      cti = std::max(cti, time - delivery.options.delay->ticks());
    }
    message.cti_after = cti;
  }
}

}  // namespace

Events random_events(Random& random, Time origin) {
  const bool is_table = random.one_in(8);
  const auto count = random.among<std::size_t>({0, 3, 8, 20, 20, 40});
  const auto longest = random.among<std::int64_t>({1, 6, 15, 40});
  Events events;
  while (events.size() < (is_table ? count / 4 : count)) {
    const Time start = origin + random.below(60);
    Event event{start, as_end(Wide{start} + 1 + random.below(longest)), random_values(random)};
    if (is_table || random.one_in(100)) event.start = kAlways;
    if (is_table || random.one_in(12)) event.end = kForever;
    events.insert(events.end(), random.one_in(10) ? 2 : 1, event);
  }
  return events;
}

Delivery random_delivery(Random& random, const Events& events, Demands demands) {
  Delivery delivery{.options = {.time = TimeKind::ticks, .on_error = OnError::skip},
                    .messages = {},
                    .events = events};
  const bool could_be_table = std::ranges::all_of(
      events, [](const Event& event) { return event.start == kAlways && event.end == kForever; });
  if (could_be_table && !demands.times && !random.one_in(3)) {
    delivery.options.time = TimeKind::timeless;
    for (std::size_t i = 0; i < events.size(); ++i)
      delivery.messages.push_back({Kind::interval, kAlways, kForever, events[i].values, "", i});
    delivery.messages.push_back({Kind::cti, kForever});
  } else {
    add_records(random, demands.edge_ids || random.one_in(2), delivery);
    disorder(random, delivery.messages);
    choose_advance(random, delivery);
    add_ctis(random, delivery.messages);
  }
  mark_arrivals(delivery);
  work_out_ctis(delivery);
  return delivery;
}

void send(const Message& message, Producer<Values>& producer) {
  if (!message.id.empty()) {
    // An end edge with an id needs nothing but its end.
    const bool is_start = message.kind == Kind::start_edge;
    EventBuilder builder(producer.schema());
    detail::Codec<Values>::add(is_start ? message.values : Values(), builder.columns());
    builder.add(is_start ? EventKind::start_edge : EventKind::end_edge,
                is_start ? message.start : kAlways, message.end);
    EventBatch batch = builder.take();
    batch.edge_ids = Column::repeat(message.id, 1);
    producer.push(batch);
    return;
  }
  switch (message.kind) {
    case Kind::interval: producer.interval(message.start, message.end, message.values); break;
    case Kind::start_edge: producer.start_edge(message.start, message.values); break;
    case Kind::end_edge: producer.end_edge(message.start, message.end, message.values); break;
    case Kind::cti: producer.cti(message.start); break;
  }
}

}  // namespace whilst::model
