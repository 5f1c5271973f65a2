// Random scripts, edited at random moments of a run, against the model.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <whilst/sql.hpp>

#include "engine/plan/output_node.hpp"
#include "tests/model/random_input.hpp"
#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

/// The rows that are live at an instant.
std::vector<Values> snapshot_at(const Events& events, Time at) {
  std::vector<Values> rows;
  for (const Event& event : events) {
    if (event.start <= at && at < event.end) rows.push_back(event.values);
  }
  std::ranges::sort(rows);
  return rows;
}

/// One output, through all its versions.
struct EditedOutput {
  RandomQuery query;
  Events expected{};
  Events received{};
  bool is_edited = false;
  /// The points that came before the edit were left to the old query.
  bool may_lack_points = false;
  /// From when it must equal the model. kForever if it cannot.
  Time right_from = kAlways;

  void add(const EventBatch& edges) {
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const Event open{edges.starts[i], kForever, detail::Codec<Values>::get(edges.columns, i)};
      if (edges.kind(i) == EventKind::start_edge) {
        received.push_back(open);
        continue;
      }
      const auto started = std::ranges::find(received, open);
      ASSERT_NE(started, received.end()) << "an end edge has no start: " << open;
      EXPECT_LT(started->start, edges.ends[i]);
      started->end = edges.ends[i];
    }
  }
};

class EditedRun {
 public:
  explicit EditedRun(int seed) : random_(static_cast<std::uint64_t>(seed)), depth_(1 + seed % 3) {
    for (std::size_t i = 0; i < kInputs; ++i) {
      deliveries_.push_back(
          random_delivery(random_, random_events(random_, 0), {.times = true, .edge_ids = true}));
      bags_.inputs.at(i) = deliveries_[i].events;
    }
    for (const char* name : {"a", "b", "c"}) define(name, fresh_query());
  }

  /// Returns how many rows of edited outputs it has checked.
  std::size_t run() {
    start({});
    while (send_one() && !testing::Test::HasFailure()) {
      if (random_.one_in(40)) edit();
      if (random_.one_in(60)) start(Checkpoint::from_bytes(runtime_->checkpoint().to_bytes()));
    }
    runtime_->drain();
    std::size_t rows = 0;
    for (const auto& [name, output] : outputs_) rows += check(name, output);
    if (testing::Test::HasFailure()) ADD_FAILURE() << history_ << runtime_->plan().explain();
    return rows;
  }

 private:
  RandomQuery fresh_query() {
    for (;;) {
      const RandomQuery query = random_query(random_, depth_);
      if (!query.has_group_apply && is_feasible(query)) return query;
    }
  }

  bool is_feasible(const RandomQuery& query) const {
    try {
      return query.evaluate({bags_.inputs}).events.size() < 2000;
    } catch (const TooManyResults&) {
      return false;
    }
  }

  /// It has all of the old one in it.
  RandomQuery extended(const RandomQuery& old) {
    RandomQuery query = random_filter(random_, old);
    if (random_.one_in(2)) query = random_lifetimes(random_, old);
    if (random_.one_in(3)) query = random_aggregate(random_, old, false);
    if (random_.one_in(3)) query = random_relational_join(random_, old, random_query(random_, 0));
    return !query.has_group_apply && is_feasible(query) && query.sql.size() < 3000 ? query
                                                                                   : fresh_query();
  }

  void define(const std::string& name, const RandomQuery& query) {
    EditedOutput& output = outputs_[name];
    output.query = query;
    output.expected = query.evaluate({bags_.inputs}).events;
    history_ += fmt::format("after {} records, {} is {}\n", sent_, name, query.sql);
  }

  Plan plan() {
    std::string script;
    for (std::size_t i = 0; i < kInputs; ++i) {
      const InputOptions& options = deliveries_[i].options;
      std::string with = options.advance ? "advance = 'strict'" : "advance = 'manual'";
      if (options.delay) with = fmt::format("delay = {}", options.delay->ticks());
      script += fmt::format(
          "CREATE INPUT i{} (k INT, s STRING, x DOUBLE, n INT) WITH ({}, unit = ticks, "
          "progress = shared);\n",
          i, with);
    }
    for (const auto& [name, output] : outputs_)
      script +=
          fmt::format("CREATE OUTPUT {} WITH (shape = edge) AS {};\n", name, output.query.sql);
    Query query = compile(script, {.extensions = user_code()});
    for (auto& [name, output] : outputs_)
      query.subscribe<Values>(name, Subscriber{std::bind_front(&EditedOutput::add, &output)});
    return query.plan();
  }

  void start(std::optional<Checkpoint> checkpoint) {
    runtime_.emplace(plan(), RuntimeOptions{.batch_size = random_.among<std::size_t>({1, 3, 2048}),
                                            .threads = random_.among<std::size_t>({1, 1, 2}),
                                            .live = true,
                                            .restore = std::move(checkpoint)});
  }

  OutputStats stats_of(const std::string& name) const {
    const Stats stats = runtime_->stats();
    const auto found = std::ranges::find(stats.outputs, name, &OutputStats::name);
    return found == stats.outputs.end() ? OutputStats() : *found;
  }

  bool is_prompt(const std::string& name) const {
    return std::ranges::any_of(runtime_->plan().internals().roots, [&](const NodePtr& root) {
      return root->as<OutputNode>()->name() == name &&
             std::ranges::none_of(in_order(root->inputs()), &PlanNode::waits_for_ctis);
    });
  }

  /// `a` is never edited, though the others may share parts of it.
  void edit() {
    const std::string name = random_.among({"b", "c", "d"});
    if (outputs_.contains(name) && random_.one_in(5)) {
      remove(name);
      return;
    }
    const std::string base = outputs_.contains(name) && random_.one_in(2) ? name : "a";
    runtime_->drain();
    const bool was_prompt = is_prompt(name);
    const bool was_waiting = outputs_.contains(name) && !was_prompt;
    const std::string old_sql = outputs_.contains(name) ? outputs_[name].query.sql : "";
    const Time old_cti = stats_of(name).cti;
    define(name, random_.one_in(4) ? fresh_query() : extended(outputs_[base].query));
    runtime_->reload(plan());
    const OutputStats stats = stats_of(name);
    EditedOutput& output = outputs_[name];
    Time inputs_reached = kAlways;
    for (const InputStats& input : runtime_->stats().inputs) {
      if (input.cti != kForever) inputs_reached = std::max(inputs_reached, input.cti);
    }
    output.is_edited = true;
    output.may_lack_points |= was_prompt && is_prompt(name);
    const bool may_start_at_inputs = stats.cti == kAlways && !was_waiting;
    const Time earlier = output.query.sql == old_sql ? output.right_from : kAlways;
    output.right_from = std::max(
        {old_cti, earlier, may_start_at_inputs ? inputs_reached : stats.cti, stats.warming_until});
    // A result that was given ahead of its time cannot be taken back, and keeps one tick.
    for (const Event& event : output.received)
      output.right_from =
          std::max(output.right_from, event.end == kForever ? event.start + 1 : event.end);
    if (stats.history_from != kAlways) output.right_from = kForever;
    history_ += fmt::format("  and is right from {}\n", output.right_from);
  }

  void remove(const std::string& name) {
    const auto removed = outputs_.extract(name);
    runtime_->reload(plan());
    history_ += fmt::format("after {} records, {} is removed\n", sent_, name);
    EXPECT_EQ(std::ranges::count(removed.mapped().received, kForever, &Event::end), 0)
        << "a removed output has open results";
  }

  bool send_one() {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < kInputs; ++i) {
      if (sent_.at(i) < deliveries_[i].messages.size()) open.push_back(i);
    }
    if (open.empty()) return false;
    const std::size_t input = open[random_.index(open.size())];
    auto producer = runtime_->producer<Values>(fmt::format("i{}", input));
    send(deliveries_[input].messages[sent_.at(input)++], producer);
    return true;
  }

  static std::size_t check(const std::string& name, const EditedOutput& output) {
    if (!output.is_edited) {
      EXPECT_EQ(sorted(output.received), sorted(output.expected)) << name;
      return 0;
    }
    std::size_t rows = 0;
    for (Time at = std::max<Time>(output.right_from, -50); at < 150; ++at) {
      const auto is_point = [at](const Event& event) {
        return event.start == at && event.end == at + 1;
      };
      if (output.may_lack_points && std::ranges::any_of(output.expected, is_point)) continue;
      const std::vector<Values> expected = snapshot_at(output.expected, at);
      if (snapshot_at(output.received, at) != expected) {
        ADD_FAILURE() << name << " at " << at << ": "
                      << testing::PrintToString(sorted(output.received)) << "\nand not "
                      << testing::PrintToString(sorted(output.expected));
        break;
      }
      rows += expected.size();
    }
    return rows;
  }

  test::Random random_;
  int depth_;
  std::vector<Delivery> deliveries_;
  Bags bags_;
  std::array<std::size_t, kInputs> sent_{};
  std::map<std::string, EditedOutput> outputs_;
  std::string history_;
  std::optional<Runtime> runtime_;
};

class RandomReloads : public testing::TestWithParam<int> {};

TEST_P(RandomReloads, LeaveOtherOutputsExactAndAreRightOnceWarm) {
  constexpr int kRuns = 40;
  std::size_t rows = 0;
  for (int seed = GetParam() * kRuns; seed < (GetParam() + 1) * kRuns && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    rows += EditedRun(seed).run();
  }
  EXPECT_GT(rows, 10 * kRuns) << "the edited outputs give too little to show anything";
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomReloads, testing::Range(0, 20));

}  // namespace
}  // namespace whilst::model
