#pragma once

#include <map>
#include <set>

#include "adapters/live/edge_record.hpp"
#include "adapters/sql/script.hpp"

namespace whilst::serve {

/// An output's rows as Alertmanager knows them. Those with the same labels are one alert, for as
/// long as they overlap or touch.
class AlertTable {
 public:
  struct Alert {
    /// Of its latest row, as a JSON object.
    std::string annotations;
    Time start = kAlways;
    Time end = kAlways;
    /// How many of its rows are open.
    std::size_t rows = 0;
    /// By the clock.
    Time changed = kAlways;

    /// One that is over is still sent for a while, in case Alertmanager has missed that.
    bool is_forgotten(Time now) const;
    auto fields() { return std::tie(annotations, start, end, rows, changed); }
  };
  /// By their labels, as JSON objects.
  using Alerts = std::map<std::string, Alert>;

  struct Labelling {
    /// Throws QueryError if a column cannot be a label or an annotation.
    Labelling(sql::Declaration& declared, const Schema& columns);

    std::string name;
    std::set<std::string> labels;
  };

  void see(const EdgeRecord& record, const Labelling& labelling, Time now);
  void end_all(Time now);
  void forget_old(Time now);
  /// Those that have changed since the last call.
  Alerts take_changes();

  std::string save() const;
  /// They all count as changed.
  void restore(std::string_view bytes);

 private:
  Alerts alerts_;
  /// By their values: the labels that the open rows were given, and how many there are.
  std::map<std::string, std::pair<std::string, std::size_t>> rows_;
  std::set<std::string> changed_;
};

/// One that is firing ends at `timeout`, unless it is sent again.
std::string json_of(const std::string& labels, const AlertTable::Alert& alert, Time timeout);

}  // namespace whilst::serve
