#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>
#include <whilst/stats.hpp>

#include "engine/exec/egress.hpp"
#include "engine/exec/profile.hpp"
#include "engine/graph/fragment.hpp"
#include "engine/graph/graph_input.hpp"
#include "engine/graph/reload.hpp"
#include "engine/graph/vertex.hpp"
#include "engine/graph/workers.hpp"
#include "engine/plan/planner.hpp"

namespace whilst {

namespace detail {
class Trace;
}

class Graft;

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
    bool is_reloadable;
    /// If set, it only fills its operators for a reload, from what the inputs have had since then.
    std::optional<Time> fills_from;
  };

  Graph(const PlannedQuery& plan, Options options);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  const PlannedQuery& plan() const { return *plan_; }
  const Vertex& vertex(std::size_t node) const { return *vertices_[node]; }
  /// Inputs are numbered as in the plan.
  GraphInput& input(std::size_t number) { return inputs_[number]; }
  const GraphInput& input(std::size_t number) const { return inputs_[number]; }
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
  void restore(std::span<const SavedState> nodes, SavedState own);

  void note_downtime(Time stop, Time restart) {
    for (const auto& vertex : vertices_) vertex->op->on_downtime(stop, restart);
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
  /// It grows whenever an operator sends an event or an end, or a subscriber is told of something.
  std::uint64_t activity() const;

  // These are for a graph that `is_reloadable`, and has no work.

  std::vector<OutputChange> preview(const PlannedQuery& plan, const Reload& reload) const;
  /// The old plan must last until this returns. If it throws QueryError, nothing has changed.
  /// Returns the old number of each input that goes on.
  std::vector<std::optional<std::size_t>> reload(const PlannedQuery& plan, const Reload& reload);
  /// From when it has kept every event of the node's stream.
  Time complete_from(std::size_t position) const;
  /// Whether it holds all that it takes to compute the only output of that plan, as it is now.
  bool can_peek(const PlannedQuery& view) const;
  /// The events of that output which are live just before its CTI.
  LiveStream peek(const PlannedQuery& view) const;

 private:
  using Vertices = std::vector<std::unique_ptr<Vertex>>;
  struct Switch;

  struct Sink {
    Egress* egress;
    std::size_t vertex;
    /// The vertices that feed it, and then its own.
    std::vector<std::size_t> feeders;
    /// Why, if it is.
    std::string suspended{};

    bool is_fed_by(std::size_t other) const { return std::ranges::binary_search(feeders, other); }
  };

  /// Makes the vertices that are null, and connects none.
  void build(Vertices vertices);
  void declare_live_inputs();
  void place(std::size_t position, bool keeps_order, bool is_eager);
  void make_operator(std::size_t position, const OperatorContext& context, bool keeps_order);
  void connect(std::size_t position);
  /// The node whose results the vertex passes on, which is its own unless it is in a fragment.
  std::size_t giver_of(std::size_t position) const;
  std::size_t number_of(const InputNode& input) const;
  std::function<void(const Reject&)> reject_handler_for(const Vertex& vertex) const;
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

  // reload.cpp
  std::vector<std::optional<SavedState>> copy_states(const PlannedQuery& plan, const Reload& reload,
                                                     const Graft& graft) const;
  Time cut_time(std::size_t stream, Time now) const;
  std::vector<Switch> leave_outputs(const PlannedQuery& plan, const Reload& reload,
                                    const Graft& graft);
  Vertices take_vertices(const PlannedQuery& plan, const Reload& reload, const Graft& graft,
                         std::span<const std::optional<SavedState>> copies);
  void begin_to_warm_up(std::size_t position, std::span<const WarmUp> warm_ups);
  void wire_up(const Graft& graft, std::span<const std::optional<SavedState>> copies);
  void feed_new_vertices(const Graft& graft);
  void resume_filled_reading(std::size_t position);
  void start_reading(std::size_t position);
  Time owed_from(std::size_t output) const;
  Time switch_time(const Switch& output) const;
  /// Once the new vertices have caught up.
  void switch_over(std::span<const Switch> outputs, Time now);
  void switch_over(const Switch& output, Time now);

  // live_streams.cpp
  Time horizon() const;
  void trim_live_events(std::size_t state_bytes);
  LiveStream run_alone(const PlannedQuery& plan, std::size_t position,
                       std::span<const LiveStream> inputs) const;
  LiveStream live_stream(std::size_t position) const;
  std::optional<std::size_t> find_stream(const PlannedQuery& view, std::size_t node) const;
  const LiveInput* live_input_for(const PlanNode& node) const;
  LiveStream peek(const PlannedQuery& view, std::size_t node,
                  std::map<std::size_t, LiveStream>& known) const;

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

  const PlannedQuery* plan_;
  Options options_;
  SortSpace sort_space_;  // For each node that sorts.
  Fragments fragments_;
  Vertices vertices_;               // Numbered as the plan's nodes.
  std::vector<GraphInput> inputs_;  // The last is `observed`.
  std::vector<Sink> sinks_;
  /// The vertices that are to do a piece of work each, from the last to the first.
  std::vector<std::size_t> agenda_;
  std::uint64_t bad_rows_ = 0;
  std::size_t peak_state_bytes_ = 0;
  /// During a reload, live events are kept back to this, for the outputs that have yet to switch.
  Time earliest_owed_ = kForever;
  std::size_t live_bytes_after_shrinking_ = 0;
  Workers workers_;  // Last, so that they stop before the operators go.
};

/// Gives a new reader what the stream holds, and its CTI.
void announce(const LiveStream& stream, std::size_t batch_size, Operator& reader, Port port,
              Output& out);

}  // namespace whilst
