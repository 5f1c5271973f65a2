#pragma once

#include <whilst/runtime.hpp>

#include "engine/graph/graph.hpp"
#include "engine/runtime/entry.hpp"
#include "engine/runtime/saved_run.hpp"

namespace whilst {

/// A graph, and what else a checkpoint holds. Nothing reaches it but entries, so it can be driven
/// by a runtime or from a log alike.
class QueryRun {
 public:
  /// The plan must outlive it. Of the options it uses `batch_size`, `threads`, `restore`,
  /// `on_reject`, `internal` and those of memory. A checkpoint must be of this very plan, as
  /// `plan_as_saved` makes it.
  QueryRun(const PlannedQuery& plan, const RuntimeOptions& options);

  /// The graph may have work left. Of many events it takes one batch, leaves the rest
  /// in the entry, and returns false.
  bool take(Entry& entry);
  /// Takes all of it, and gives every result that it allows.
  void take_and_work(Entry entry);
  bool work() { return graph_.work(); }
  bool collect() { return graph_.collect(); }

  const Graph& graph() const { return graph_; }
  /// For Reload::filled.
  Graph& graph() { return graph_; }

  /// As Graph's. Returns the old number of each input that goes on.
  std::vector<std::optional<std::size_t>> reload(
      const PlannedQuery& plan, Reload reload,
      std::optional<detail::SavedRun> description = std::nullopt);
  std::vector<OutputChange> preview(const PlannedQuery& plan, Reload reload) const;
  /// Call it only while the graph has no work.
  Checkpoint checkpoint() const;

 private:
  const PlannedQuery& plan() const { return graph_.plan(); }
  const detail::SavedRun& description() const;
  void restore(const Checkpoint& checkpoint);
  bool take_into(GraphInput& input, Entry& entry);
  void give(const Entry& entry, const GraphInput::Reading& reading);
  void give_to_live(Entry& entry, LiveInput& live);
  std::vector<GraphInput::Reading> readings_of(std::size_t input);
  Time listening_since(Time now) const;
  void begin(Time now, bool has_grace);
  void see_clock(Time now);
  void stop(Time now, Entry::Stop::Kind kind);
  void observe(EventKind edge, Time end);

  std::size_t batch_size_;
  Profile* profile_;
  mutable std::optional<detail::SavedRun> description_;
  Graph graph_;
  std::vector<std::uint64_t> records_;
  /// The event of `observed()`: whether it is open, its start, and how far it has come.
  bool is_observing_ = false;
  Time began_ = kAlways;
  Time now_ = kAlways;
};

}  // namespace whilst
