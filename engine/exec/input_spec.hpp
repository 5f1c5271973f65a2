#pragma once

#include <memory>
#include <whilst/options.hpp>
#include <whilst/types.hpp>

namespace whilst {

/// The name of the input that stands for `observed()` in a live run. The runtime is its producer.
inline constexpr std::string_view kObservedInput = "observed()";

inline constexpr std::string_view kArrivalColumn = "order of arrival";

/// An input as it was declared.
struct InputSpec {
  std::string name;
  Schema schema;
  InputOptions options;
  bool is_live = false;

  bool is_table() const { return options.time == TimeKind::timeless; }
  Advance advance() const;
  Time delay() const { return options.delay.value_or(0).ticks(); }
  Late late() const { return options.late.value_or(is_live ? Late::drop : Late::fail); }
  OnError on_error() const {
    return options.on_error.value_or(is_live ? OnError::skip : OnError::fail);
  }
  Progress progress() const {
    return options.progress.value_or(is_live ? Progress::per_producer : Progress::shared);
  }

  /// Whether it is live, and nothing says that its CTI will ever move.
  bool lacks_ctis() const {
    return is_live && !is_table() && !options.advance && advance() == Advance::manual;
  }
  bool follows_clock() const { return advance() == Advance::clock || options.idle; }
  /// Whether an explicit CTI moves it no further than its time of arrival.
  bool is_held_to_clock() const {
    return is_live && options.time == TimeKind::calendar && advance() != Advance::manual;
  }
  /// Whether an event moves the CTI no further than its time of arrival.
  bool is_guarded() const { return is_held_to_clock() && advance() != Advance::clock; }

  /// The schema, and then one more column: a number that grows in order of arrival.
  Schema numbered_schema() const;
  std::size_t number_column() const { return schema.size(); }

  /// Throws QueryError if the options contradict each other. They may settle the kind of time.
  static std::shared_ptr<const InputSpec> checked(InputSpec spec);
};

}  // namespace whilst
