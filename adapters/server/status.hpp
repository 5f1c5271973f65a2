#pragma once

#include <map>
#include <whilst/stats.hpp>

#include "adapters/job/report.hpp"
#include "adapters/server/latest_rejects.hpp"
#include "adapters/state/checkpoint_coordinator.hpp"

namespace whilst::serve {

/// A way in which results are being lost or held.
struct Problem {
  /// Empty where it is not known.
  std::string output;
  /// One of a few fixed words.
  std::string_view kind;
  std::string reason;
};

/// The server at one moment. The maps go by the names of inputs or outputs.
struct Status {
  Stats stats;
  TimeKind time_kind;
  Timestamp now;
  Duration uptime;
  /// What their connectors say, and what the server says of itself.
  std::map<std::string, Report> inputs{};
  std::map<std::string, Report> outputs{};
  Report own{};
  /// Why, for each output that is.
  std::map<std::string, std::string> stalled{};
  std::vector<Problem> problems{};
  LatestRejects::List rejects{};
  std::optional<StateStatus> state{};

  /// How far a calendar CTI is behind the clock, if it is finite.
  std::optional<double> lag_seconds(Time cti) const;
};

std::string status_json(const Status& status);
/// In Prometheus's text format.
std::string metrics_text(const Status& status);

}  // namespace whilst::serve
