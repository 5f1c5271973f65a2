#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <whilst/query.hpp>
#include <whilst/runtime.hpp>

#include "streams.hpp"

namespace whilst::bench {

/// What a run produced. The checksum sums each result's length times its weight, modulo 2^64.
struct Tally {
  std::uint64_t rows = 0;
  std::uint64_t checksum = 0;

  void add(Time start, Time end, std::int64_t weight) {
    ++rows;
    checksum += static_cast<std::uint64_t>(end - start) * static_cast<std::uint64_t>(weight);
  }
  bool operator==(const Tally&) const = default;
};

struct Item {
  std::int64_t key;
  std::int64_t value;
};
WHILST_ROW(Item, key, value);

EventBatch as_batch(const Events& events);

/// How a workload's events reach the engine. The baseline always has them as they are.
struct Form {
  EventBatch (*encode)(const Events& events) = as_batch;
  /// The query, if its inputs' rows are not Items.
  Stream<> (*build)(Query& query, const InputOptions& options) = nullptr;
  /// If set, the inputs take turns to send so many, each followed by a CTI.
  std::optional<std::size_t> events_per_cti{};
};

struct Workload {
  std::string name;
  Source left;
  std::optional<Source> right;
  Stream<> (*build)(const Stream<Item>& left, const Stream<Item>& right);
  void (*fold)(const EventBatch& results, Tally& tally);
  /// The same answer from a plain loop that is written for this query alone.
  Tally (*baseline)(const Events& left, const Events& right);
  Form form{};
};

std::span<const Workload> workloads();
/// Shapes of input on which a careless engine takes quadratic time. They have no baseline.
std::span<const Workload> awkward_workloads();
/// Both inputs of `outer` as they are, to show what a path costs without its query.
const Workload& pass_through();
/// The same, for one event in a hundred.
const Workload& sifting();

/// Over the inputs `l` and `r`, whose CTIs follow their events.
Query make_query(const Workload& workload, Subscriber subscriber);

struct Result {
  Tally tally;
  std::size_t peak_state_bytes;
};

/// Builds the query and runs it through the public API, on the calling thread.
Result run_engine(const Workload& workload, const EventBatch& left, const EventBatch& right,
                  const RuntimeOptions& options);

}  // namespace whilst::bench
