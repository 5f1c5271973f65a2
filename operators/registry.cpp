#include "operators/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <whilst/aggregates.hpp>

#include "engine/text/wording.hpp"

namespace whilst {

// Each entry names the function, beside the operator, that describes it.

// clang-format off
#define WHILST_STREAM_FUNCTIONS(X) \
  X(at_end_function)               \
  X(at_start_function)             \
  X(chop_function)                 \
  X(distinct_function)             \
  X(episodes_function)             \
  X(extend_function)               \
  X(forever_function)              \
  X(lasting_function)              \
  X(latest_function)               \
  X(shift_function)                \
  X(stitch_function)               \
  X(sustained_function)

#define WHILST_WINDOWS(X) \
  X(hop_window)           \
  X(last_n_window)        \
  X(overall_window)       \
  X(session_window)       \
  X(snapshot_window)      \
  X(tumble_window)

#define WHILST_AGGREGATES(X)  \
  X(approx_count_distinct_aggregate) \
  X(approx_quantile_aggregate) \
  X(arg_max_aggregate)        \
  X(arg_min_aggregate)        \
  X(avg_aggregate)            \
  X(bit_and_aggregate)        \
  X(bit_or_aggregate)         \
  X(bit_xor_aggregate)        \
  X(count_aggregate)          \
  X(count_distinct_aggregate) \
  X(covar_pop_aggregate)      \
  X(covar_samp_aggregate)     \
  X(ewma_aggregate) \
  X(histogram_quantile_aggregate) \
  X(max_aggregate)            \
  X(median_aggregate)         \
  X(min_aggregate)            \
  X(mode_aggregate)           \
  X(quantile_aggregate)       \
  X(quantile_disc_aggregate)  \
  X(stddev_aggregate)         \
  X(stddev_pop_aggregate)     \
  X(string_agg_aggregate)     \
  X(sum_aggregate)            \
  X(top_k_aggregate)          \
  X(var_pop_aggregate)        \
  X(var_samp_aggregate)
// clang-format on

#define WHILST_DECLARE_STREAM_FUNCTION(describe) StreamFunction describe();
#define WHILST_DECLARE_WINDOW(describe) WindowKind describe();
#define WHILST_DECLARE_AGGREGATE(describe) AggregateFunction describe();
#define WHILST_DESCRIBE(describe) describe(),

WHILST_STREAM_FUNCTIONS(WHILST_DECLARE_STREAM_FUNCTION)
WHILST_WINDOWS(WHILST_DECLARE_WINDOW)
WHILST_AGGREGATES(WHILST_DECLARE_AGGREGATE)

namespace {

struct Registry {
  std::vector<StreamFunction> stream_functions{WHILST_STREAM_FUNCTIONS(WHILST_DESCRIBE)};
  std::vector<WindowKind> windows{WHILST_WINDOWS(WHILST_DESCRIBE)};
  std::vector<AggregateFunction> aggregates{WHILST_AGGREGATES(WHILST_DESCRIBE)};
};

const Registry& registry() {
  static const Registry all;
  return all;
}

template <class Entry>
std::vector<std::string> names_of(const std::vector<Entry>& entries) {
  std::vector<std::string> names;
  for (const Entry& entry : entries) names.emplace_back(entry.signature.name);
  return names;
}

template <class Entry>
const Entry& find(const std::vector<Entry>& entries, std::string_view name, std::string_view noun) {
  for (const Entry& entry : entries) {
    if (same_name(entry.signature.name, name)) return entry;
  }
  throw QueryError(
      fmt::format("no {} {}{}", noun, quote(name), suggest(name, names_of(entries), "there is")));
}

}  // namespace

const StreamFunction& find_stream_function(std::string_view name) {
  return find(registry().stream_functions, name, "table function");
}

const WindowKind& find_window(std::string_view name) {
  return find(registry().windows, name, "window");
}

const AggregateFunction& find_aggregate(std::string_view name) {
  return find(registry().aggregates, name, "aggregate");
}

detail::BuiltinNames registered_names() {
  return {names_of(registry().stream_functions), names_of(registry().windows),
          names_of(registry().aggregates)};
}

}  // namespace whilst
