#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <whilst/events.hpp>
#include <whilst/options.hpp>
#include <whilst/plan.hpp>
#include <whilst/stream.hpp>

namespace whilst {

struct InputSpec;
class Query;

struct PlanOptions {
  /// It never changes an answer.
  bool optimize = true;
};

namespace detail {

/// As Query::plan, with a node that names each of the streams that an output depends on.
Plan plan_with_views(const Query& query, PlanOptions options,
                     const std::vector<std::pair<std::string, Stream<>>>& views);

/// Its only output is that stream of the query, as edges.
Plan plan_of_stream(const Query& query, const Stream<>& stream);

struct KeyGrouping;
/// How the plan's inputs can be shared among runs that know nothing of each other.
KeyGrouping find_key_grouping(const Plan& plan);

template <class T, class Callback>
constexpr Shape shape_taken_by() {
  if constexpr (std::invocable<Callback&, Interval<T>>) {
    return Shape::interval;
  } else if constexpr (std::invocable<Callback&, Edge<T>>) {
    return Shape::edge;
  } else {
    static_assert(std::invocable<Callback&, Point<T>>,
                  "a callback takes a whilst::Interval, Edge or Point of the stream's row type");
    return Shape::point;
  }
}

/// The row type in a callback's parameter, or Record where that cannot be told.
template <class Callback>
struct RowTakenBy {
  using Type = Record;
};
template <class Callback>
  requires requires(Callback callback) { std::function(callback); }
struct RowTakenBy<Callback> {
  template <class Result, class Event>
  static decltype(std::remove_cvref_t<Event>::row) row_of(
      const std::function<Result(Event)>& function);
  using Type = decltype(row_of(std::function(std::declval<Callback>())));
};

template <class T, Shape shape>
auto event_at(const EventBatch& events, std::size_t i) {
  T row = Codec<T>::get(events.columns, i);
  if constexpr (shape == Shape::interval) {
    return Interval<T>{events.starts[i], events.ends[i], std::move(row)};
  } else if constexpr (shape == Shape::edge) {
    const bool is_start = events.kind(i) == EventKind::start_edge;
    return Edge<T>{is_start, events.starts[i], is_start ? kForever : events.ends[i],
                   std::move(row)};
  } else {
    return Point<T>{events.starts[i], std::move(row)};
  }
}

}  // namespace detail

/// Named inputs, and named outputs that are computed from them. Names ignore letter case. Mistakes
/// throw QueryError.
class Query {
 public:
  struct Output {
    std::string name;
    Stream<> stream;
    OutputOptions options;
    Subscriber subscriber;
  };

  Stream<> input(std::string name, Schema schema, InputOptions options = {});

  template <class T>
  Stream<T> input(std::string name, InputOptions options = {}) {
    return Stream<T>(
        input(std::move(name), detail::Codec<T>::schema(), std::move(options)).untyped());
  }

  /// An input whose rows are live at all times. A join with it waits until it is closed.
  template <class T>
  Stream<T> table(std::string name) {
    return input<T>(std::move(name), {.time = TimeKind::timeless});
  }

  /// One event with no columns, which is live while the query is looking. In a live run on
  /// calendar time that is from its start to its end; otherwise, from the least to the greatest
  /// finite start or end of the inputs' events. No input can be added after it.
  Stream<> observed();

  /// Its results go nowhere until something subscribes.
  template <class T>
  void output(std::string name, const Stream<T>& stream, OutputOptions options = {}) {
    add_output({std::move(name), Stream<>(stream.untyped()), options, {}});
  }

  /// Adds the output, and subscribes to it.
  template <class T, class Callback>
  void output(const std::string& name, const Stream<T>& stream, Callback callback,
              OutputOptions options = {})
    requires(!std::same_as<Callback, OutputOptions>)
  {
    output(name, stream, options);
    subscribe<T>(name, std::move(callback));
  }

  /// Takes an output's results a batch at a time, in the shape that its options say. An output has
  /// one subscriber.
  template <class T = Record>
  void subscribe(std::string_view name, Subscriber subscriber) {
    Output& found = unsubscribed_output(name);
    detail::Codec<T>::check(found.stream.schema(), name);
    found.subscriber = std::move(subscriber);
  }

  /// Takes them one at a time. The callback's parameter, an Interval<T>, Edge<T> or Point<T>,
  /// chooses the shape and the row type.
  template <class Callback>
  void subscribe(std::string_view name, Callback callback) {
    subscribe<typename detail::RowTakenBy<Callback>::Type, Callback>(name, std::move(callback));
  }

  template <class T, class Callback>
  void subscribe(std::string_view name, Callback callback) {
    constexpr Shape kShape = detail::shape_taken_by<T, Callback>();
    Output& found = unsubscribed_output(name);
    subscribe<T>(name,
                 Subscriber{[callback = std::move(callback)](const EventBatch& events) mutable {
                   for (std::size_t i = 0; i < events.size(); ++i) {
                     callback(detail::event_at<T, kShape>(events, i));
                     detail::leave_if_stopped();
                   }
                 }});
    found.options.shape = kShape;
  }

  const std::vector<Output>& outputs() const { return outputs_; }

  Plan plan(PlanOptions options = {}) const;
  /// So that a Runtime takes a Query.
  operator Plan() const { return plan(); }

 private:
  friend Plan detail::plan_of_stream(const Query& query, const Stream<>& stream);
  friend Plan detail::plan_with_views(const Query& query, PlanOptions options,
                                      const std::vector<std::pair<std::string, Stream<>>>& views);

  void add_output(Output output);
  Output& unsubscribed_output(std::string_view name);

  std::vector<std::shared_ptr<const InputSpec>> inputs_;
  std::vector<Output> outputs_;
  bool has_observed_ = false;
};

}  // namespace whilst
