#pragma once

#include <whilst/over.hpp>

#include "engine/data/order.hpp"
#include "operators/aggregate/aggregator.hpp"

namespace whilst {

/// One window function.
struct OverCall {
  enum class Kind : std::uint8_t {
    row_number,
    rank,
    dense_rank,
    percent_rank,
    cume_dist,
    ntile,
    lag,
    nth_value,
    last_value,
    aggregate,
  };

  Kind kind;
  /// The buckets of `ntile`, the n of `nth_value`, or the distance of `lag`, negative for a `lead`.
  std::int64_t number = 0;
  /// Its type and arguments. Only an aggregate has a function.
  AggregateCall call{};

  /// Whether it depends on no row that comes later.
  bool is_rank() const { return kind <= Kind::dense_rank; }
  bool picks_row() const { return kind >= Kind::lag && kind < Kind::aggregate; }
  bool has_frame() const { return kind >= Kind::nth_value; }
};

/// Window functions that share their OVER clause. Positions are those of the input's columns.
struct OverSpec {
  enum class Mode : std::uint8_t {
    sequence,  ///< Over the events by start, and then by `order`.
    whole,     ///< Over all the rows, once the input ends.
    instants,  ///< Over the rows that are live at each instant.
  };
  /// Only the rows with such ranks are given.
  struct Top {
    OverCall::Kind rank;
    std::int64_t first;
    std::int64_t last;
  };

  Mode mode;
  std::vector<std::size_t> key{};
  std::vector<SortColumn> order{};
  /// What orders peers, where their order matters.
  std::optional<std::vector<std::size_t>> ties{};
  /// The distances of a RANGE have the type of what they measure.
  WindowFrame frame{};
  /// For IGNORE NULLS: no row is picked in which this column is null.
  std::optional<std::size_t> not_null{};
  std::vector<OverCall> calls{};
  /// Set only if all the calls are ranks.
  std::optional<Top> top{};
  /// A sequence ends once it has had no event for so long.
  Time within = kForever;
  TimeKind kind_of_lengths = TimeKind::timeless;
  /// Whether the query asks for one instant at a time, so that points draw no warning.
  bool is_meant_for_points = false;

  /// Whether a result can depend on events that start later.
  bool looks_ahead() const;
  /// Those that the functions read, which leaves out the key and the ties.
  ColumnSet columns_read(std::size_t width) const;
};

/// -1, 0 or 1.
int sign_of(const Value& distance);

std::unique_ptr<Operator> make_over_sequence(const OverSpec& spec, const Schema& input,
                                             const OperatorContext& context);
std::unique_ptr<Operator> make_over_whole(const OverSpec& spec, const Schema& input,
                                          const OperatorContext& context);
std::unique_ptr<Operator> make_over_instants(const OverSpec& spec, const Schema& input,
                                             const OperatorContext& context);

}  // namespace whilst
