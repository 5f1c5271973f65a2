#pragma once

#include <vector>
#include <whilst/whilst.hpp>

#include "tests/model/model.hpp"
#include "tests/support/random.hpp"

namespace whilst::model {

WHILST_ROW(Values, k, s, x, n);

/// One record of an input, or a CTI at `start`.
struct Message {
  enum class Kind : std::uint8_t { interval, start_edge, end_edge, cti };

  Kind kind;
  Time start;
  Time end = kForever;
  Values values{};
  /// Pairs the edges, if it is not empty.
  std::string id{};
  /// Which of the delivery's events it is of.
  std::size_t event = 0;
  /// The input's CTI once this has arrived.
  Time cti_after = kAlways;
};

/// One of the many ways in which a bag of events can arrive with none of them late.
struct Delivery {
  InputOptions options;
  std::vector<Message> messages;
  /// The events again, each marked with when it arrives and whether whole.
  Events events;
};

/// What a query asks of its inputs' deliveries.
struct Demands {
  /// A table, unlike an input whose events happen to last always, is refused where starts matter.
  bool times = false;
  /// Without ids, an end edge may end any open event that looks the same, and the order of arrival
  /// can show which.
  bool edge_ids = false;
};

/// Starts lie from `origin` to 60 ticks after it, apart from the infinite ones.
Events random_events(test::Random& random, Time origin);
Delivery random_delivery(test::Random& random, const Events& events, Demands demands);

void send(const Message& message, Producer<Values>& producer);

}  // namespace whilst::model
