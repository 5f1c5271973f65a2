#include "adapters/record/backfill.hpp"

#include "engine/plan/input_node.hpp"
#include "engine/plan/output_node.hpp"
#include "engine/text/times.hpp"

namespace whilst::record {
namespace {

/// For senders' clocks that are ahead, and for the CTIs to settle before the events that count.
constexpr Time kMarginOfArrivals = 60 * kSecond;

/// A run goes on a moment after it has begun its segment.
constexpr Time kTimeToStart = kSecond;

void say_nothing(const std::string& /*line*/) {}

bool can_run_again(const NodePtr& output) {
  return std::ranges::all_of(in_order({output}), [](const NodePtr& node) {
    return node->is_repeatable() && !node->runs_user_code();
  });
}

const NodePtr& root_named(const PlannedQuery& plan, const std::string& name) {
  return *std::ranges::find(plan.roots, name,
                            [](const NodePtr& root) { return root->as<OutputNode>()->name(); });
}

bool gains_from(const FillRange& range, const PlannedQuery& plan, const OutputChange& change) {
  const Plan alone = outputs_of(plan, {change.name});
  const WarmUp filled = warm_ups_of_fill(alone.internals().nodes, range.from).back();
  return filled.until() <= std::max(change.warm_up.until(), change.inputs_reached) &&
         (filled.history_from == kAlways || change.warm_up.history_from != kAlways ||
          change.lacks_events);
}

/// Since when the server has had the input, if that is not from the start of the history.
Time first_heard(const std::string& input, History history) {
  const auto lacks_it = [&](const Recording::Part& part) {
    // One with no inputs is the moment between a start and its reload.
    const std::vector<InputDescription>& inputs = part.run->inputs;
    return !inputs.empty() && std::ranges::count(inputs, input, &InputDescription::name) == 0;
  };
  const auto last_without = std::ranges::find_if(history.rbegin(), history.rend(), lacks_it);
  if (last_without == history.rend()) return kAlways;
  return last_without == history.rbegin() ? kForever : last_without.base()->head.first.time;
}

Time last_restart_in(History history) {
  const auto last =
      std::ranges::find(history.rbegin(), history.rend(), store::SegmentHead::Link::restart,
                        [](const Recording::Part& part) { return part.head.link; });
  return last == history.rend() ? kAlways : last->head.first.time;
}

bool heeds_downtimes(const PlannedQuery& plan) {
  return std::ranges::any_of(plan.nodes, [](const PlannedNode& planned) {
    const auto* input = planned.node->as<InputNode>();
    return input != nullptr && input->spec().name == kObservedInput;
  });
}

}  // namespace

Lifetimes longest_lifetimes(const Graph& graph) {
  Lifetimes longest;
  for (std::size_t i = 0; i < graph.plan().inputs.size(); ++i) {
    const LiveEvents& live = graph.input(i).live()->live();
    longest[graph.plan().inputs[i].name] =
        live.complete_from() == kForever ? kForever : live.longest_lifetime();
  }
  return longest;
}

Plan outputs_of(const PlannedQuery& plan, const std::set<std::string>& names) {
  Roots roots;
  for (const std::string& name : names) roots.push_back(root_named(plan, name));
  return part_of(plan, std::move(roots));
}

FillRange range_from(Time from, const PlannedQuery& plan, const Lifetimes& longest,
                     const Recording& recording, History history) {
  FillRange range{.from = from};
  const store::SegmentHead& first = history.front().head;
  bool reads_all = true;
  Time heard_from = kAlways;
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    const std::string& name = plan.inputs[i].name;
    if (!plan.inputs[i].used) continue;
    const bool is_recorded = longest.contains(name) && recording.find(name) != nullptr;
    // A plain file that is new is read whole, whenever that is.
    if (plan.specs[i]->is_live && !plan.specs[i]->is_table())
      heard_from = std::max(heard_from, is_recorded ? first_heard(name, history) : kForever);
    if (!is_recorded) continue;
    const bool can_skip =
        from != kAlways && plan.specs[i]->is_held_to_clock() && longest.at(name) != kForever;
    range.arrivals_from[name] =
        can_skip ? add_clamped(add_clamped(from, -longest.at(name)), -kMarginOfArrivals) : kAlways;
    reads_all &= range.arrivals_from[name] <= first.first.time;
  }
  const bool is_calendar = plan.time_kind == TimeKind::calendar;
  if (first.link != store::SegmentHead::Link::fresh)
    heard_from = std::max(heard_from, first.first.time);
  // What was open at a stop may have been so for longer than a rule looks back.
  const Time restart = last_restart_in(history);
  if (restart > from && heeds_downtimes(plan))
    heard_from = std::max(heard_from, restart + kTimeToStart);
  if (heard_from == kAlways && reads_all) range.from = kAlways;
  if (heard_from != kAlways) range.from = is_calendar ? std::max(from, heard_from) : kForever;
  return range;
}

FillRange range_to_fill(const PlannedQuery& plan, std::span<const OutputChange> changes,
                        const Lifetimes& longest, const Recording& recording, History history) {
  std::set<std::string> outputs;
  Time from = kForever;
  for (const OutputChange& change : changes) {
    if (!change.needs_history || !can_run_again(root_named(plan, change.name))) continue;
    const FillRange own =
        range_from(change.looks_back_to, outputs_of(plan, {change.name}).internals(), longest,
                   recording, history);
    if (own.from == kForever || !gains_from(own, plan, change)) continue;
    outputs.insert(change.name);
    from = std::min(from, change.looks_back_to);
  }
  if (outputs.empty()) return {};
  FillRange range =
      range_from(from, outputs_of(plan, outputs).internals(), longest, recording, history);
  range.outputs = std::move(outputs);
  return range;
}

Backfill::Backfill(const Job& job, Plan plan, FillRange range, const Recording& recording,
                   Options options)
    : plan_(std::move(plan)), range_(std::move(range)), options_(std::move(options)) {
  const SourceContext context{.extensions = &job.extensions(),
                              .notify = say_nothing,
                              .names_files = job.program().reads_file_names(),
                              .is_served = true};
  Player::Inputs inputs;
  for (std::size_t i = 0; i < job.inputs().size(); ++i) {
    const InputDescription* recorded = recording.find(job.inputs()[i].name.text);
    if (recorded == nullptr || !range_.arrivals_from.contains(recorded->name)) continue;
    const auto input = std::make_shared<RecordedInput>(job.inputs()[i], *recorded, context);
    if (input->schema() != plan_.inputs()[i].schema) continue;
    input->set_use(plan_.inputs()[i]);
    inputs.push_back(input);
  }
  player_.bind(plan_.internals(), inputs, false);
  player_.begin({.batch_size = options_.batch_size,
                 .memory_limit = options_.memory_limit,
                 .internal = {.is_reloadable = true, .fills_from = range_.from}});
}

/// Returns the segments that may be of use.
History Backfill::begin(const Recording& recording, History history) {
  Time earliest = range_.from;
  for (const auto& [input, time] : range_.arrivals_from) earliest = std::min(earliest, time);
  while (history.size() > 1 && history[1].head.first.time <= earliest) history = history.subspan(1);
  const Recording::Part& first = history.front();
  if (first.head.link == store::SegmentHead::Link::unbroken)
    player_.take({Entry::Begin(), first.head.first.time});
  if (&first == recording.segments().data() && first.head.link != store::SegmentHead::Link::fresh &&
      recording.carried()) {
    const auto take = [&](Entry entry, const RunDescription& run) {
      see(std::move(entry), run, first.superseded);
    };
    recording.read(*recording.carried(), take, say_nothing);
  }
  return history;
}

void Backfill::read(const Recording& recording, History history, std::uint64_t past) {
  if (!next_entry_) history = begin(recording, history);
  const std::uint64_t first = next_entry_.value_or(0);
  if (next_entry_ && history.front().head.first.entry > first)
    throw RunError("the recording has dropped what was yet to be read");
  for (const Recording::Part& part : history) {
    if (part.undone_from <= first) continue;
    const auto take = [&](Entry entry, const RunDescription& run) {
      see(std::move(entry), run, part.superseded);
    };
    recording.read(part, take, say_nothing, first, past);
  }
  next_entry_ = past;
  latest_run_ = *history.back().run;
}

void Backfill::see(Entry entry, const RunDescription& run,
                   const std::set<std::string>& superseded) {
  options_.check();
  if (entry.has_input()) {
    const std::string& name = run.inputs.at(entry.input).name;
    const auto from = range_.arrivals_from.find(name);
    if (from == range_.arrivals_from.end() || superseded.contains(name)) return;
    const bool is_of_producers =
        entry.as<Entry::Open>() != nullptr || entry.as<Entry::Close>() != nullptr;
    if (entry.time < from->second && !is_of_producers) return;
  }
  player_.see(std::move(entry), run);
}

/// How many bytes they were. Nothing if there were too many to keep.
std::optional<std::size_t> Backfill::see_copied(Recorder& recorder) {
  const std::optional<std::string> copied = recorder.take_copied();
  if (!copied) return std::nullopt;
  for (Unpacker in(*copied); !in.is_done(); ++*next_entry_)
    see(unpack_recorded(in), latest_run_, {});
  return copied->size();
}

void Backfill::chase(Recorder& recorder) {
  constexpr int kMostReadings = 8;
  constexpr int kMostPieces = 1000;
  constexpr std::size_t kFewBytes = std::size_t{256} * 1024;
  for (int reading = 0; reading < kMostReadings; ++reading) {
    const std::uint64_t past = recorder.begin_copying();
    recorder.writer().sync();
    const Recording recording(recorder.folder());
    read(recording, recording.history_before(recording.segments().size()), past);
    for (int piece = 0; const std::optional<std::size_t> bytes = see_copied(recorder); ++piece) {
      if (*bytes < kFewBytes || piece == kMostPieces) return;
    }
  }
  throw RunError("records come faster than it can catch up with them");
}

void Backfill::finish(Recorder& recorder) {
  if (!see_copied(recorder)) throw RunError("records come faster than it can catch up with them");
}

bool Backfill::lacks_events_of(const Graph& running) {
  for (std::size_t i = 0; i < running.plan().inputs.size(); ++i) {
    const std::string& name = running.plan().inputs[i].name;
    const LiveInput& live = *running.input(i).live();
    if (!range_.arrivals_from.contains(name) || live.live().longest_lifetime() <= 1) continue;
    const LiveInput& own = *graph().input(plan_.internals().input_index(name)).live();
    if (own.cti() != kAlways && own.count_after(live.cti()) < live.count_after(live.cti()))
      return true;
  }
  return false;
}

}  // namespace whilst::record
