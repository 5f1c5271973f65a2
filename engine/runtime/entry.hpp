#pragma once

#include <variant>
#include <whilst/producer.hpp>

#include "engine/exec/ingress.hpp"

namespace whilst {

struct InputSpec;

class Graph;

/// One thing that happens to a query. The same entries in the same order give the same results.
struct Entry {
  // These three belong to no input.
  /// A run begins. The producers of an earlier one are forgotten.
  struct Begin {
    /// Whether senders get time to deliver what they have kept since that one.
    bool has_grace;
  };
  /// A reading of the clock, for `observed()`.
  struct Clock {};
  struct Stop {
    /// The order is part of the stored formats.
    enum class Kind : std::uint8_t {
      last,         ///< No run is known to follow.
      end_of_time,  ///< Every input has ended.
      pause,        ///< The state is kept for the next run.
    };

    Kind kind;
  };

  struct Open {};
  struct Close {};
  struct End {};
  struct Cti {
    Time time;
  };
  /// A reading of the clock. It queues behind records, so that it makes none of them late.
  struct Tick {
    /// Whether records are waiting to be sent, so that the input is not idle.
    bool is_busy;
  };
  struct BadRecord {
    Origin origin;
    std::string reason;
    /// The record as an event, if only some of its values are bad. Their columns are empty. It is
    /// for the input's readings that need none of those.
    EventBatch remainder{};
  };
  /// The order is part of the stored formats.
  using Body = std::variant<Begin, Clock, Stop, Open, Close, End, Cti, Tick, BadRecord, EventBatch>;

  Body body;
  /// By the wall clock. It is only rough where neither the query nor a journal needs it.
  Time time = kAlways;
  /// Numbered as in the plan.
  std::size_t input = 0;
  ProducerId producer = 0;
  std::string_view sender{};
  /// What the records were decoded from, for a recording. The engine only carries it.
  std::string_view original{};
  /// How far its source has then come, in bytes that only the source can read. It is carried too.
  std::string_view position{};

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&body);
  }
  bool has_input() const {
    return as<Begin>() == nullptr && as<Clock>() == nullptr && as<Stop>() == nullptr;
  }
};

/// For `std::visit`.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

/// For `arrival()`: moves an event to start, or an end edge to end, at `now`.
void stamp(EventKind kind, Time& start, Time& end, Time now);
/// The first record arrives at `now`, and each of the others `gap` after the one before.
void stamp(Entry::Body& body, Time now, Time gap);

/// Gives its events other columns, by their names. Those that they lack are null, but for the bad
/// values of a bad record.
void fit_columns(Entry::Body& body, const Schema& from, const Schema& to);

/// Events and bad records.
std::size_t records_in(const Entry::Body& body);

namespace detail {

/// Is told of each entry of a run, in the order in which the query takes them in. Its calls are
/// among the runtime's callbacks.
class Journal {
 public:
  Journal() = default;
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  virtual ~Journal() = default;

  /// Before the query sees it.
  virtual void note(const Entry& entry) = 0;
  /// The query has given all the results of that entry, and has not failed.
  virtual void settle(const Graph& /*graph*/) {}
  /// Whether the run takes over from one whose senders may have records left to deliver.
  virtual bool is_restart() const { return false; }
  /// Whether a later run will take over from this one.
  virtual bool has_state() const { return false; }
};

const InputSpec& input_of(BatchProducer& producer);
/// Gives the producer's next batch or bad record its `original`.
void attach_original(BatchProducer& producer, std::string original);
/// The same for its `position`, which a CTI may have too.
void attach_position(BatchProducer& producer, std::string position);
/// Says that the next batch or bad record arrived then, if that is before it is sent.
void attach_arrival(BatchProducer& producer, Time arrival);
SendResult send_bad_record(BatchProducer& producer, Entry::BadRecord bad);

}  // namespace detail
}  // namespace whilst
