#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>
#include <whilst/stats.hpp>

#include "engine/graph/ingress.hpp"
#include "engine/plan/planner.hpp"

namespace whilst {

/// A plan's operators, wired together. It has no thread, queue or clock: the same calls always give
/// the same results.
class Graph {
 public:
  Graph(const PlannedQuery& plan, std::size_t batch_size,
        std::function<void(const Reject&)> on_reject);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  /// Inputs are numbered as in the plan. What is sent to an unused one goes nowhere.
  void push(std::size_t input, const EventBatch& events);
  void push_cti(std::size_t input, Time cti);
  void push_bad(std::size_t input, Origin origin, std::string reason);

  /// Lets one operator do one bounded piece of work. False if none has any.
  bool work();
  bool has_work() const;

  Time input_cti(std::size_t input) const;
  std::size_t backlog() const;
  Stats stats() const;

 private:
  struct Vertex {
    std::unique_ptr<Operator> op;
    Output out;
    /// The most operators with state on any path from an input up to here.
    std::size_t depth = 0;
    /// Whether an input that feeds it skips bad records.
    bool skips_bad_rows = false;
    /// Whether many results wait at it or after it, for some other stream to catch up.
    bool is_backed_up = false;
  };
  struct Source {
    Ingress* ingress = nullptr;
    Output* out = nullptr;
  };

  void add_vertex(const PlannedNode& planned);
  void mark_backed_up();
  void report_faults(const Vertex& vertex, const Batch& batch, const Faults& faults);
  std::size_t state_bytes() const;

  const PlannedQuery& plan_;
  std::size_t batch_size_;
  std::function<void(const Reject&)> on_reject_;
  std::deque<Vertex> vertices_;  // Numbered as the plan's nodes.
  std::vector<Source> sources_;
  Ingress* admitting_ = nullptr;
  std::uint64_t bad_rows_ = 0;
  std::size_t peak_state_bytes_ = 0;
};

}  // namespace whilst
