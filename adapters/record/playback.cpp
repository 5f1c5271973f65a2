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

const InputDescription* Playback::find(const std::string& name) const {
  for (const InputDescription& input : recording_.inputs()) {
    // Most of a file's rows came at the beginning.
    const bool is_file = input.source == InputDescription::Source::files ||
                         input.source == InputDescription::Source::reloaded_file;
    if (same_name(input.name, name) && !(is_file && recording_.lacks_beginning())) return &input;
  }
  return nullptr;
}

void Playback::declare_inputs(std::vector<sql::Declaration>& declared,
                              const sql::Program& program) const {
  for (const InputDescription& input : recording_.inputs()) {
    if (!program.defines(input.name) && find(input.name) != nullptr)
      declared.push_back(declaration_of(input, program));
  }
}

std::shared_ptr<RecordedInput> Playback::add_input(const sql::Declaration& declared,
                                                   const SourceContext& context) {
  const InputDescription* recorded = find(declared.name.text);
  return recorded == nullptr
             ? nullptr
             : inputs_.emplace_back(std::make_shared<RecordedInput>(declared, *recorded, context));
}

Stats Playback::run(const Plan& plan, std::span<FileSource* const> files, Options options) {
  plan_ = &plan.internals();
  options_ = std::move(options);
  for (const auto& input : inputs_) {
    if (!input->use().used) continue;
    used_[lower_case(input->name())] = input.get();
    input->send_to(
        [this, index = plan_->input_index(input->name())](Entry entry) {
          entry.input = index;
          take(std::move(entry));
        },
        options_.keep_text);
  }
  for (FileSource* file : files) read_whole(*file);

  const store::SegmentHead& first = recording_.segments().front().head;
  if (first.link != Link::fresh) begin_afresh();
  if (first.link == Link::unbroken) take({Entry::Begin(), first.first.time});
  if (first.link != Link::fresh && recording_.carried()) play(*recording_.carried());
  for (const Recording::Part& segment : recording_.segments()) {
    if (segment.head.link == Link::fresh) begin_afresh();
    play(segment);
    if (options_.on_read) options_.on_read(std::filesystem::file_size(segment.file));
  }
  stop();
  add_up_stats();
  return stats_;
}

void Playback::read_whole(FileSource& file) {
  const std::size_t index = plan_->input_index(file.name());
  if (!plan_->inputs[index].used) return;
  notify_(fmt::format("input {} is not in the recording, so it is read from {}", quote(file.name()),
                      printable(file.place())));
  const auto keep = [this, index](Entry::Body body, const std::string& /*copies*/) {
    of_files_.push_back({.body = std::move(body), .input = index});
  };
  file.send_to(keep, {options_.runtime.batch_size, options_.keep_text});
  while (file.send_more_or_wait(std::chrono::seconds(1))) {
  }
}

void Playback::play(const Recording::Part& part) {
  recording_.read(part, std::bind_front(&Playback::see, this), notify_);
}

void Playback::see(Entry entry, const RunDescription& run) {
  pace(entry);
  if (!entry.has_input()) {
    take(std::move(entry));
  } else if (const auto input = used_.find(lower_case(run.inputs.at(entry.input).name));
             input != used_.end()) {
    input->second->decode(std::move(entry));
  }
}

void Playback::take(Entry entry) {
  now_ = std::max(now_, entry.time);
  const bool is_beginning = entry.as<Entry::Begin>() != nullptr;
  is_stopped_ = entry.as<Entry::Stop>() != nullptr || (is_stopped_ && !is_beginning);
  if (is_beginning) open_.clear();
  // It may have been opened in a segment that has been dropped.
  if (entry.producer != 0 && open_.insert(entry.producer).second &&
      entry.as<Entry::Open>() == nullptr)
    run_->take_and_work({Entry::Open(), entry.time, entry.input, entry.producer});
  if (entry.as<Entry::Close>()) open_.erase(entry.producer);
  run_->take_and_work(std::move(entry));
}

void Playback::begin_afresh() {
  if (run_) add_up_stats();
  run_.emplace(*plan_, options_.runtime);
  for (const Entry& entry : of_files_) run_->take_and_work(entry);
}

void Playback::add_up_stats() {
  const Stats before = std::exchange(stats_, {.peak_state_bytes = stats_.peak_state_bytes});
  run_->graph().update(stats_);
  stats_.bad_rows += before.bad_rows;
  for (std::size_t i = 0; i < before.inputs.size(); ++i) {
    for (const auto count : {&InputStats::events, &InputStats::late, &InputStats::adjusted,
                             &InputStats::bad, &InputStats::empty})
      stats_.inputs[i].*count += before.inputs[i].*count;
  }
  for (std::size_t i = 0; i < before.outputs.size(); ++i)
    stats_.outputs[i].events += before.outputs[i].events;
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
  if (!is_live()) {
    for (const auto& [name, input] : used_) {
      if (run_->graph().input_cti(plan_->input_index(name)) != kForever)
        notify_(
            fmt::format("the recording stops before the end of input {}", quote(input->name())));
    }
  }
  if (!is_live() || is_stopped_ || now_ == kAlways) return;
  const Time now = now_;
  using Kind = Entry::Stop::Kind;
  take({Entry::Stop{latest_run().has_state ? Kind::pause : Kind::last}, now});
  for (const auto& [name, input] : used_) {
    take({input->is_reloaded() ? Entry::Body(Entry::Cti{now + 1}) : Entry::Tick{false}, now + 1,
          plan_->input_index(name)});
  }
}

}  // namespace whilst::record
