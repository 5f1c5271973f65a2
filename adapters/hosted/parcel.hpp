#pragma once

#include <deque>

#include "adapters/hosted/script.hpp"
#include "engine/runtime/entry.hpp"

namespace whilst::hosted {

/// Something for one key group: events, a bad record or the end of an input, or a record that the
/// reader of a file has rejected already.
struct Parcel {
  using Content = std::variant<Entry, Reject>;

  std::size_t group;
  Content content;

  /// `groups` is how many there are. A parcel that was made for another number is refused.
  std::string to_bytes(std::size_t groups) const;
  static Parcel from_bytes(std::string_view bytes, std::size_t groups);
};

/// Adds a parcel for each group that needs some of what an input has received.
void route(const Script& script, std::size_t groups, std::size_t input, Entry::Body body,
           std::deque<Parcel>& parcels);

/// Makes a whole event of a bad record's remainder.
EventBatch with_nulls_for_bad_values(EventBatch remainder, const InputUse& use);

/// The events at `rows`.
EventBatch gather(const EventBatch& events, Rows rows);

}  // namespace whilst::hosted
