#pragma once

#include "adapters/job/bindings.hpp"
#include "adapters/job/connector.hpp"
#include "adapters/job/stored_script.hpp"
#include "engine/plan/reloadable.hpp"

namespace whilst {

/// A script that is bound to its sources and sinks, and planned. Nothing is read for results or
/// written yet. Mistakes throw QueryError, and trouble with the data RunError.
class Job {
 public:
  using Sources = std::vector<std::shared_ptr<Source>>;
  using Sinks = std::vector<std::shared_ptr<Sink>>;

  /// All in which `run`, `serve`, `why`, a replay and a host program bind a script differently.
  struct Policy {
    /// May declare more inputs, before the command line is applied.
    std::function<void(std::vector<sql::Declaration>&)> declare{};
    std::function<std::shared_ptr<Source>(const sql::Declaration&)> make_source;
    /// For sources that must look at their data side by side, before they are added to the query.
    std::function<void()> infer_schemas{};
    /// May move the outputs to other places.
    std::function<void(std::span<sql::BoundOutput>)> redirect{};
    /// At least one, for one of `all`. The first has the output's options.
    std::function<Sinks(const sql::BoundOutput&, std::span<const sql::BoundOutput> all)> make_sinks;
    /// As in Bindings::apply_to_outputs.
    bool is_trial = false;
    /// Views and inputs that are to be outputs too, unless there is an output of that name.
    std::vector<sql::Name> shown{};
    /// Whether outputs with addresses go there.
    bool is_served = false;
  };

  struct Planning {
    PlanOptions options{};
    bool is_live = false;
    /// Whether the plan has a node for each view.
    bool names_views = false;
    /// If set, the plan is `reloadable`.
    std::optional<Generations> generations{};
  };

  /// Call `bind` and then `make_plan`.
  Job(SourceText script, Bindings bindings);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  void bind(const Policy& policy);
  void make_plan(const Planning& planning);

  const sql::Program& program() const { return program_; }
  const Extensions& extensions() const { return bindings_.extensions; }
  /// As the script and the command line have them.
  const std::vector<sql::Declaration>& inputs() const { return inputs_; }
  const Query& query() const { return query_; }
  const Plan& plan() const { return plan_.value(); }
  /// Numbered as the plan's inputs.
  const Sources& sources() const { return sources_; }
  const Sinks& sinks() const { return sinks_; }

  template <class Kind>
  std::vector<Kind*> sources_of_kind() const {
    std::vector<Kind*> found;
    for (const auto& source : sources_) {
      if (auto* own = dynamic_cast<Kind*>(source.get())) found.push_back(own);
    }
    return found;
  }

  /// The streams of its views, and then of its inputs.
  sql::NamedStreams named_streams() const;
  StoredScript stored() const;
  /// For a recording.
  std::vector<record::InputDescription> describe_inputs() const;
  void tell_of_unused_inputs(const Notify& notify) const;

 private:
  std::vector<sql::BoundOutput> bind_outputs();
  void show(const sql::Name& name, std::vector<sql::BoundOutput>& outputs) const;
  void add_output(const Sinks& sinks, std::optional<std::vector<std::size_t>> key);

  Bindings bindings_;
  sql::Program program_;
  std::vector<sql::Declaration> inputs_;
  Sources sources_;
  Sinks sinks_;
  Query query_;
  sql::NamedStreams views_;
  std::vector<sql::BoundInput> bound_inputs_;
  bool is_optimized_ = true;
  std::optional<Plan> plan_;
};

/// One that is not read has no name.
record::InputDescription description_of(const Source& source);

/// Where the output goes: standard output, unless it says otherwise.
std::string place_of(const sql::BoundOutput& output);

}  // namespace whilst
