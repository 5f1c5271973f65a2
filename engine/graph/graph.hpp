#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>
#include <whilst/stats.hpp>

#include "engine/exec/egress.hpp"
#include "engine/exec/profile.hpp"
#include "engine/graph/fragment.hpp"
#include "engine/graph/graph_input.hpp"
#include "engine/graph/workers.hpp"
#include "engine/plan/planner.hpp"

namespace whilst {

namespace detail {
class Trace;
}

/// A plan's operators, wired together. It has no queue or clock, and one thread at a time calls it:
/// the same calls always give the same results. Other threads run only fragments.
class Graph {
 public:
  /// As in RuntimeOptions.
  struct Options {
    std::size_t batch_size;
    std::size_t threads;
    std::function<void(const Reject&)> on_reject;
    std::optional<std::size_t> memory_limit;
    std::string spill_folder;
    detail::Trace* trace;
    Profile* profile;
    bool suspends_outputs;
  };

  Graph(const PlannedQuery& plan, Options options);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  /// Inputs are numbered as in the plan.
  GraphInput& input(std::size_t number) { return inputs_[number]; }
  /// That of `observed()`, in a live plan.
  GraphInput& observed() { return inputs_.back(); }
  const GraphInput& observed() const { return inputs_.back(); }
  /// Outputs are numbered as in `stats`.
  const Egress& sink(std::size_t output) const { return *sinks_[output].egress; }

  /// Lets one operator do one bounded piece of work. False if none has any, but for what it holds
  /// back until another input has caught up.
  bool work();
  /// Delivers a bounded piece of what other threads are working on. False if there is none. Until
  /// then more input may come, but results are not complete.
  bool collect();
  /// Whether either of those has anything to do.
  bool has_work() const;

  /// The state of each node. Call `save` only while it has no work, and `restore` first.
  std::vector<SavedState> save(SavedState& own) const;
  void restore(std::span<const SavedState> nodes, const SavedState& own);

  void note_downtime(Time stop, Time restart) {
    for (Vertex& vertex : vertices_) vertex.op->on_downtime(stop, restart);
  }

  /// Whether a subscriber is given CTIs.
  bool tells_of_ctis() const {
    return std::ranges::any_of(sinks_, &Egress::tells_of_ctis, &Sink::egress);
  }
  Time input_cti(std::size_t input) const { return inputs_[input].cti(); }
  /// For each input, whether more than `bytes` of what it feeds wait for another input. None is so
  /// that is itself being waited for by that much. Empty if there is no such input.
  std::vector<bool> inputs_ahead_by(std::size_t bytes) const;
  /// It lists the inputs that are used. `stats` is empty, or was filled by this before.
  void update(Stats& stats) const;

 private:
  struct Vertex {
    std::unique_ptr<Operator> op;
    Output out;
    /// The most operators with state on any path from an input up to here.
    std::size_t depth = 0;
    /// Whether an input that feeds it skips bad records.
    bool skips_bad_rows = false;
    /// Whether a live input that feeds it may never send a CTI.
    bool lacks_ctis = false;
    /// Whether many results wait at it or after it, for some other stream to catch up.
    bool is_backed_up = false;
    /// Whether all the outputs that it feeds are suspended.
    bool is_dropped = false;
    /// What it held when the graph last had a quarter of its memory to spare.
    std::size_t held_with_room = 0;

    std::size_t bytes() const { return op->state_bytes() + out.queued_bytes(); }
  };
  struct Sink {
    Egress* egress;
    std::size_t vertex;
    /// The vertices that feed it, and then its own.
    std::vector<std::size_t> feeders;
    /// Why, if it is.
    std::string suspended{};

    bool is_fed_by(std::size_t other) const { return std::ranges::binary_search(feeders, other); }
  };

  void add_vertex(const PlannedNode& planned, bool keeps_order, bool is_eager);
  std::unique_ptr<Operator> make_operator(std::size_t position, const OperatorContext& context,
                                          bool keeps_order);
  /// The node whose results the vertex passes on, which is its own unless it is in a fragment.
  std::size_t giver_of(std::size_t position) const;
  std::size_t number_of(const InputNode& input) const;
  std::function<void(const Reject&)> reject_handler_for(const PlanNode& node);
  void note_source_or_sink(std::size_t position);
  /// More than this, waiting at one port, is piling up.
  std::size_t most_queued() const { return 256 * options_.batch_size; }
  void mark_backed_up();
  void draw_up_agenda();
  bool release_edges();
  void report_faults(const Vertex& vertex, const Batch& batch, const Faults& faults);
  std::size_t state_bytes() const;

  // waiting.cpp
  std::vector<bool> jammed_by(std::size_t bytes) const;
  std::vector<bool> awaited_by_backed_up() const;
  void mark_awaited_by(std::size_t vertex, std::vector<bool>& marked) const;
  void mark_awaited(std::vector<bool>& marked) const;
  /// `bytes` are those of each vertex.
  void update(const Sink& sink, std::span<const std::size_t> bytes, OutputStats& stats) const;

  // memory.cpp
  SortSpace sort_space() const;
  std::size_t queued_at(std::size_t vertex) const;
  std::size_t held_by(std::size_t vertex) const;
  std::size_t hungriest() const;
  std::string explain_hunger(std::size_t vertex) const;
  bool check_memory();
  void free_memory();
  void drop_unread_vertices();
  void drop(std::size_t position);

  const PlannedQuery& plan_;
  Options options_;
  SortSpace sort_space_;  // For each node that sorts.
  Fragments fragments_;
  std::deque<Vertex> vertices_;     // Numbered as the plan's nodes.
  std::vector<GraphInput> inputs_;  // The last is `observed`.
  std::vector<Sink> sinks_;
  /// The vertices that are to do a piece of work each, from the last to the first.
  std::vector<std::size_t> agenda_;
  std::uint64_t bad_rows_ = 0;
  std::size_t peak_state_bytes_ = 0;
  Workers workers_;  // Last, so that they stop before the operators go.
};

}  // namespace whilst
