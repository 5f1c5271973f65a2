#pragma once

#include "adapters/hosted/parcel.hpp"
#include "engine/runtime/query_run.hpp"

namespace whilst::hosted {

/// A range of a query's key groups. Each has a graph of its own, so that it can be saved and moved
/// as it is. Pushing only queues, and `take` does the work, a result at a time.
class Run {
 public:
  struct Share {
    std::size_t groups = 1;
    std::size_t first = 0;
    std::size_t count = 1;
  };
  struct Events {
    std::size_t output;
    EventBatch batch;
  };
  struct Cti {
    std::size_t output;
    Time time;
  };
  /// A copy of one group's state, which any thread may turn into what `restore` takes.
  struct Snapshot {
    std::string head;
    Checkpoint checkpoint;

    std::string to_bytes() const;
  };
  using Result = std::variant<Events, Cti, Reject>;

  /// With no share it is the whole query, whose inputs advance as the script says.
  Run(ScriptSource source, std::optional<Share> share);

  Script& script() { return script_; }

  /// All or none of them.
  void push(std::size_t input, std::vector<Entry::Body> bodies);
  void push_parcel(std::string_view bytes);
  void push_cti(std::size_t input, Time cti);
  /// An error in the work ends the run: every later call throws it again.
  std::optional<Result> take();

  Snapshot snapshot(std::size_t group);
  void restore(std::size_t group, std::string_view bytes);

 private:
  struct Group {
    Plan plan;
    std::unique_ptr<QueryRun> run;
    /// For each output.
    std::vector<Time> ctis;
  };

  Subscriber subscriber_for(std::size_t output);
  std::unique_ptr<QueryRun> start(const Plan& plan, std::optional<Checkpoint> checkpoint);
  Group& group_at(std::size_t group);
  std::string grouping() const;
  void check(const Parcel& parcel);
  void queue(Parcel parcel);
  bool step();
  void note_reject(Reject reject);
  void note_ctis();

  Share share_;
  Script script_;
  std::vector<Group> groups_;
  std::deque<Parcel> pending_;
  /// The group that is being worked on.
  std::size_t current_;
  std::deque<Result> results_;
  std::vector<Time> reported_ctis_;
  bool has_begun_ = false;
  bool is_drained_ = true;
  std::int64_t fed_events_ = 0;
  std::exception_ptr failure_;
};

}  // namespace whilst::hosted
