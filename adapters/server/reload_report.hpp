#pragma once

#include "adapters/server/pending_reload.hpp"

namespace whilst::serve {

/// What a reload does to each output. The warm-ups are those that follow it.
struct ReloadReport {
  std::vector<OutputReport> outputs{};
  TimeKind time_kind = TimeKind::timeless;

  /// Takes them from the run, once that has been reloaded.
  void see_warm_ups(const Stats& stats);

  /// For the log.
  std::string summary() const;
  /// With the operators of each output.
  std::string text() const;
  std::string json() const;
};

}  // namespace whilst::serve
