// The options `key` and `keep_firing`, which say when an output's results are one alert.

#pragma once

#include "adapters/sql/script.hpp"

namespace whilst {

/// The positions of the columns that the option lists. Nothing if it is not given.
std::optional<std::vector<std::size_t>> columns_in(Settings& settings, std::string_view option,
                                                   const Schema& schema);

/// The columns that tell alerts apart: those of `key`, or else all but the `annotations`.
std::vector<std::size_t> alert_key(Settings& settings, const Schema& schema);

/// Gives the output one result for each alert, if its options or its format ask for that, and
/// returns their key. A sink that `takes_updates` gets each of an alert's rows, and merges them.
std::optional<std::vector<std::size_t>> merge_into_alerts(sql::BoundOutput& output,
                                                          std::string_view format,
                                                          bool takes_updates);

}  // namespace whilst
