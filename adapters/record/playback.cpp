#include "adapters/record/playback.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "engine/text/times.hpp"

namespace whilst::record {
namespace {

using Link = store::SegmentHead::Link;
}  // namespace

Playback::Playback(const std::filesystem::path& folder, Notify notify)
    : recording_(folder), notify_(std::move(notify)) {
  const store::SegmentHead& first = recording_.segments().front().head;
  if (first.link == Link::fresh) return;
  notify_(
      fmt::format("the recording begins at {}, in the middle of a run, so the events that "
                  "were live by then are missing",
                  describe_time(first.first.time, TimeKind::calendar)));
}

std::uint64_t Playback::bytes() const {
  std::uint64_t total = 0;
  for (const Recording::Part& part : recording_.segments())
    total += std::filesystem::file_size(part.file);
  return total;
}

std::vector<std::size_t> Playback::changes_of_script() const {
  const std::vector<Recording::Part>& segments = recording_.segments();
  const auto has_script = [](const Recording::Part& part) { return !part.run->script.empty(); };
  const auto first =
      static_cast<std::size_t>(std::ranges::find_if(segments, has_script) - segments.begin());
  if (std::ranges::none_of(segments, &Recording::Part::is_reload)) return {};
  std::vector changes = {first};
  for (std::size_t i = first + 1; i < segments.size(); ++i) {
    const bool begins_another = segments[i].head.link == Link::fresh &&
                                segments[i].run->script != segments[changes.back()].run->script;
    if (segments[i].is_reload || begins_another) changes.push_back(i);
  }
  return changes;
}

void Playback::declare_inputs(std::vector<sql::Declaration>& declared,
                              const sql::Program& program) const {
  for (const InputDescription& input : recording_.inputs()) {
    if (!program.defines(input.name) && recording_.find(input.name) != nullptr)
      declared.push_back(declaration_of(input, program));
  }
}

std::shared_ptr<RecordedInput> Playback::make_input(const sql::Declaration& declared,
                                                    const SourceContext& context) const {
  const InputDescription* recorded = recording_.find(declared.name.text);
  return recorded == nullptr ? nullptr
                             : std::make_shared<RecordedInput>(declared, *recorded, context);
}

Stats Playback::run(std::span<const Stage> stages, Options options) {
  options_ = std::move(options);
  follows_reloads_ = stages.size() > 1;
  enter(stages[0]);
  const std::vector<Recording::Part>& segments = recording_.segments();
  const store::SegmentHead& first = segments.front().head;
  if (first.link != Link::fresh) begin_afresh();
  if (first.link == Link::unbroken) player_.take({Entry::Begin(), first.first.time});
  if (first.link != Link::fresh && recording_.carried())
    play(*recording_.carried(), segments.front().superseded);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const bool is_fresh = segments[i].head.link == Link::fresh;
    if (stages.size() > 1 && stages[1].segment == i) {
      stages = stages.subspan(1);
      is_fresh ? enter(stages[0]) : reload(stages[0]);
    }
    if (is_fresh) begin_afresh();
    play(segments[i], segments[i].superseded);
    if (options_.on_read) options_.on_read(std::filesystem::file_size(segments[i].file));
  }
  if (options_.entries != nullptr) *options_.entries = played_;
  stop();
  add_up_stats();
  return stats_;
}

void Playback::enter(const Stage& stage) {
  Player::Inputs inputs;
  for (const auto& source : stage.job->sources()) {
    if (auto recorded = std::dynamic_pointer_cast<RecordedInput>(source))
      inputs.push_back(recorded);
    if (follows_reloads_) source->set_read_columns(source->use());
  }
  player_.bind(stage.plan.internals(), inputs, options_.keep_text);
  of_files_.clear();
  for (FileInput* file : stage.job->sources_of_kind<FileInput>())
    read_whole(*file, stage.plan.internals());
}

void Playback::reload(const Stage& stage) {
  const Recording::Part& part = recording_.segments()[stage.segment];
  const ReloadDescription& done = part.run->reload;
  std::optional<Backfill> fill;
  if (!done.fill.outputs.empty()) {
    fill.emplace(*stage.job, outputs_of(stage.plan.internals(), done.fill.outputs), done.fill,
                 recording_,
                 Backfill::Options{options_.runtime.batch_size, options_.runtime.memory_limit});
    fill->read(recording_, recording_.history_before(stage.segment), part.head.first.entry);
  }
  player_.run().reload(stage.plan.internals(),
                       {done.now, done.replaced_inputs, done.listed_inputs, done.moved_outputs,
                        true, fill ? &fill->graph() : nullptr});
  enter(stage);
  for (const Entry& entry : of_files_) {
    if (player_.run().graph().input_cti(entry.input) != kForever)
      player_.run().take_and_work(entry);
  }
}

void Playback::read_whole(FileInput& file, const PlannedQuery& plan) {
  const std::size_t index = plan.input_index(file.name());
  if (!plan.inputs[index].used) return;
  notify_(fmt::format("input {} is not in the recording, so it is read from {}", quote(file.name()),
                      printable(file.place())));
  const auto keep = [this, index](Entry::Body body, const std::string& /*copies*/) {
    of_files_.push_back({.body = std::move(body), .input = index});
  };
  file.send_to(keep, {options_.runtime.batch_size, options_.keep_text});
  while (file.send_more_or_wait(std::chrono::seconds(1))) {
  }
}

/// One script for all of it has a file as that was last read.
void Playback::play(const Recording::Part& part, const std::set<std::string>& superseded) {
  const auto see = [&](Entry entry, const RunDescription& run) {
    if (options_.entries != nullptr && played_ == *options_.entries) return;
    ++played_;
    pace(entry);
    if (follows_reloads_ || !entry.has_input() ||
        !superseded.contains(run.inputs.at(entry.input).name))
      player_.see(std::move(entry), run);
  };
  recording_.read(part, see, notify_);
}

void Playback::begin_afresh() {
  if (player_.has_begun()) add_up_stats();
  player_.begin(options_.runtime);
  for (const Entry& entry : of_files_) player_.run().take_and_work(entry);
}

void Playback::add_up_stats() {
  const Stats before = std::exchange(stats_, {.peak_state_bytes = stats_.peak_state_bytes});
  player_.run().graph().update(stats_);
  stats_.bad_rows += before.bad_rows;
  for (const InputStats& earlier : before.inputs) {
    const auto own = std::ranges::find(stats_.inputs, earlier.name, &InputStats::name);
    if (own == stats_.inputs.end()) continue;
    for (const auto count : {&InputStats::events, &InputStats::late, &InputStats::adjusted,
                             &InputStats::bad, &InputStats::empty})
      (*own).*count += earlier.*count;
  }
  for (const OutputStats& earlier : before.outputs) {
    const auto own = std::ranges::find(stats_.outputs, earlier.name, &OutputStats::name);
    if (own != stats_.outputs.end()) own->events += earlier.events;
  }
}

/// The time between two runs is left out.
void Playback::pace(const Entry& entry) {
  using Steady = std::chrono::steady_clock;
  if (!options_.speed) return;
  if (!paced_from_ || entry.as<Entry::Begin>()) paced_from_.emplace(entry.time, Steady::now());
  const auto wait = Duration(entry.time - paced_from_->first) / *options_.speed;
  const Steady::time_point due = paced_from_->second + std::chrono::round<Duration>(wait);
  if (due <= Steady::now()) return;
  options_.before_waiting();
  std::this_thread::sleep_until(due);
}

/// A recording that a crash has cut short, or that is still growing, ends as a shutdown would.
void Playback::stop() {
  if (is_live()) {
    player_.stop(latest_run().has_state || options_.leaves_open ? Entry::Stop::Kind::pause
                                                                : Entry::Stop::Kind::last);
    return;
  }
  for (const std::string& input : player_.unfinished_inputs())
    notify_(fmt::format("the recording stops before the end of input {}", quote(input)));
}

}  // namespace whilst::record
