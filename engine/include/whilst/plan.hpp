#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>
#include <whilst/options.hpp>
#include <whilst/types.hpp>

namespace whilst {

struct PlannedQuery;

enum class ExplainFormat : std::uint8_t { text, json, dot };

/// What a plan asks of one of its inputs.
struct InputUse {
  std::string name;
  Schema schema;
  /// For each column, whether the query reads it. The others need not be decoded.
  std::vector<bool> reads;
  /// Whether some output depends on the input.
  bool used = false;
  /// Whether an operator holds results back until this input's CTI moves.
  bool needs_ctis = false;
  /// How many different sets of its columns are read apart, so that a record which is bad for some
  /// outputs reaches the others.
  std::size_t readings = 0;
};

/// Something in a query that runs, but is likely to be a mistake.
struct Warning {
  enum class Kind : std::uint8_t {
    growing_state,  ///< It matters only where the inputs go on and on.
    doubtful_result,
    may_stall,   ///< Results wait for as long as an input is quiet.
    keeps_keys,  ///< As `growing_state`, but only if ever new keys come.
  };

  Kind kind;
  std::string message;

  bool operator==(const Warning&) const = default;
};

/// A query that is ready to run: checked, rewritten and immutable. Query::plan makes one, and any
/// number of runtimes may run it.
class Plan {
 public:
  explicit Plan(std::shared_ptr<const PlannedQuery> query) : query_(std::move(query)) {}

  std::string explain(ExplainFormat format = ExplainFormat::text) const;
  const std::vector<InputUse>& inputs() const;
  const std::vector<Warning>& warnings() const;
  TimeKind time_kind() const;

  /// The plan as a live run has it: with the defaults and warnings for inputs that go on and on,
  /// and an `observed()` that follows the clock. Throws QueryError if an operator waits for the
  /// CTIs of an input that states neither `advance` nor `delay`.
  Plan live() const;

  const PlannedQuery& internals() const { return *query_; }

 private:
  std::shared_ptr<const PlannedQuery> query_;
};

}  // namespace whilst
