#include "adapters/hosted/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "adapters/hosted/event_text.hpp"
#include "engine/runtime/saved_run.hpp"
#include "engine/store/frames.hpp"
#include "engine/text/wording.hpp"

namespace whilst::hosted {
namespace {

constexpr StoredFormat kGroupFormat{"state of a key group", "WHILSTKG", 1};

bool has_columns_of(const InputUse& use, const EventBatch& events) {
  const auto fits = [&](std::size_t column) {
    return events.columns[column].type() == use.schema[column].type &&
           events.columns[column].size() == events.size();
  };
  return events.columns.size() == use.schema.size() &&
         std::ranges::all_of(members(use.reads), fits);
}

}  // namespace

Run::Run(ScriptSource source, std::optional<Share> share)
    : share_(share.value_or(Share())),
      script_(std::move(source), {share.has_value(), std::bind_front(&Run::subscriber_for, this)}),
      current_(share_.first),
      reported_ctis_(script_.outputs().size(), kAlways) {
  script_.check_key_groups(share_.groups);
  if (share_.count == 0 || share_.count > share_.groups ||
      share_.first > share_.groups - share_.count) {
    throw QueryError(fmt::format("{} from number {} on are not some of {}",
                                 count_of(share_.count, "key group"), share_.first, share_.groups));
  }
  for (std::size_t input = 0; !share && input < script_.inputs().size(); ++input) {
    if (script_.inputs()[input].files == nullptr || !script_.use_of(input).used) continue;
    throw QueryError(fmt::format(
        "input {0} has a file, which takes a router and a run of key groups; or add --feed {0}",
        printable(script_.use_of(input).name)));
  }
  while (groups_.size() < share_.count)
    groups_.push_back({script_.plan(), start(script_.plan(), std::nullopt), reported_ctis_});
}

Subscriber Run::subscriber_for(std::size_t output) {
  return {[this, output](const EventBatch& events) {
            if (current_ == 0 || !script_.grouping().copied_outputs[output])
              results_.emplace_back(Events{output, events});
          },
          [this, output](Time cti) { group_at(current_).ctis[output] = cti; }};
}

std::unique_ptr<QueryRun> Run::start(const Plan& plan, std::optional<Checkpoint> checkpoint) {
  return std::make_unique<QueryRun>(
      plan.internals(), RuntimeOptions{.restore = std::move(checkpoint),
                                       .on_reject = std::bind_front(&Run::note_reject, this)});
}

Run::Group& Run::group_at(std::size_t group) {
  if (group - share_.first < groups_.size()) return groups_[group - share_.first];
  throw QueryError(fmt::format("key group {} is not this run's, which has {} to {}", group,
                               share_.first, share_.first + share_.count - 1));
}

void Run::check(const Parcel& parcel) {
  if (failure_) std::rethrow_exception(failure_);
  group_at(parcel.group);
  const auto* entry = std::get_if<Entry>(&parcel.content);
  if (entry == nullptr) return;
  const InputUse& use = script_.use_of(entry->input);
  const auto* events = entry->as<EventBatch>();
  if (events != nullptr && !has_columns_of(use, *events))
    throw QueryError(fmt::format("the parcel lacks the columns of input {}", quote(use.name)));
}

void Run::queue(Parcel parcel) {
  auto* entry = std::get_if<Entry>(&parcel.content);
  auto* events = entry != nullptr ? std::get_if<EventBatch>(&entry->body) : nullptr;
  if (events != nullptr && events->sources.size() == 0 &&
      script_.inputs()[entry->input].files == nullptr) {
    // Numbers in the place of lines, by which a reject finds its event.
    Buffer<std::int64_t> numbers(events->size());
    std::iota(numbers.begin(), numbers.end(), fed_events_ + 1);
    fed_events_ += std::ssize(numbers);
    events->lines = numbers.share();
    events->texts = end_edge_texts(script_, entry->input, *events);
  }
  pending_.push_back(std::move(parcel));
  is_drained_ = false;
}

void Run::push(std::size_t input, std::vector<Entry::Body> bodies) {
  std::deque<Parcel> parcels;
  for (Entry::Body& body : bodies) route(script_, share_.groups, input, std::move(body), parcels);
  for (const Parcel& parcel : parcels) check(parcel);
  for (Parcel& parcel : parcels) queue(std::move(parcel));
}

void Run::push_parcel(std::string_view bytes) {
  Parcel parcel = Parcel::from_bytes(bytes, share_.groups);
  check(parcel);
  queue(std::move(parcel));
}

void Run::push_cti(std::size_t input, Time cti) {
  const Entry entry{.body = cti == kForever ? Entry::Body(Entry::End()) : Entry::Cti{cti},
                    .input = input};
  check({share_.first, entry});
  for (std::size_t group = 0; group < share_.count; ++group) queue({share_.first + group, entry});
}

std::optional<Run::Result> Run::take() {
  if (failure_) std::rethrow_exception(failure_);
  try {
    while (results_.empty() && step()) {
    }
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  if (results_.empty()) note_ctis();
  is_drained_ = results_.empty();
  if (is_drained_) return std::nullopt;
  Result result = std::move(results_.front());
  results_.pop_front();
  return result;
}

bool Run::step() {
  if (group_at(current_).run->work()) return true;
  // A graph with VALUES has work before it has had any input.
  if (!has_begun_) {
    has_begun_ = current_ + 1 == share_.first + share_.count;
    if (!has_begun_) ++current_;
    return true;
  }
  if (pending_.empty()) return false;
  Parcel& parcel = pending_.front();
  current_ = parcel.group;
  auto* entry = std::get_if<Entry>(&parcel.content);
  if (entry == nullptr) results_.emplace_back(std::get<Reject>(std::move(parcel.content)));
  if (entry == nullptr || group_at(current_).run->take(*entry)) pending_.pop_front();
  return true;
}

void Run::note_reject(Reject reject) {
  if (reject.input.empty()) {
    results_.emplace_back(std::move(reject));
    return;
  }
  const std::size_t input = script_.plan().internals().input_index(reject.input);
  if (current_ != 0 && script_.grouping().inputs[input].is_copied) return;
  const auto* entry = pending_.empty() ? nullptr : std::get_if<Entry>(&pending_.front().content);
  if (const auto* events = entry != nullptr ? entry->as<EventBatch>() : nullptr) {
    for (RowIndex row = 0; row < events->lines.size() && reject.text.empty(); ++row) {
      const bool is_of_file =
          events->sources.size() == 0 || events->sources.string(row) == reject.source;
      if (events->lines[row] == reject.line && is_of_file)
        reject.text = event_text(script_, input, *events, row);
    }
  }
  if (script_.inputs()[input].files == nullptr && !reject.source.ends_with('@')) reject.line = 0;
  results_.emplace_back(std::move(reject));
}

void Run::note_ctis() {
  for (std::size_t output = 0; output < reported_ctis_.size(); ++output) {
    Time least = kForever;
    for (const Group& group : groups_) least = std::min(least, group.ctis[output]);
    if (least <= reported_ctis_[output]) continue;
    reported_ctis_[output] = least;
    results_.emplace_back(Cti{output, least});
  }
}

std::string Run::grouping() const {
  if (share_.groups == 1) return "the only one";
  return fmt::format("one of {}, with {}", share_.groups,
                     script_.grouping().describe(script_.plan().internals()));
}

Run::Snapshot Run::snapshot(std::size_t group) {
  if (failure_) std::rethrow_exception(failure_);
  const Group& own = group_at(group);
  if (!is_drained_ || own.run->graph().has_work())
    throw QueryError("take every result before saving a key group");
  return {pack(group, grouping(), own.ctis), own.run->checkpoint()};
}

std::string Run::Snapshot::to_bytes() const {
  std::string bytes = heading_of(kGroupFormat);
  append_frame(head, bytes);
  append_frame(checkpoint.to_bytes(), bytes);
  return bytes;
}

void Run::restore(std::size_t group, std::string_view bytes) {
  if (has_begun_ || !is_drained_) throw QueryError("restore a key group before the run is used");
  Group& own = group_at(group);
  FrameReader frames(kGroupFormat, bytes);
  Unpacker head(frames.next());
  const auto saved_group = head.take<std::size_t>();
  const auto saved_division = head.take<std::string>();
  const Checkpoint checkpoint = Checkpoint::from_bytes(frames.next());
  const Plan plan = detail::plan_as_saved(script_.plan(), checkpoint.internals());
  if (saved_group != group || saved_division != grouping()) {
    throw QueryError(fmt::format("the state is of key group {}, {}; this is {}, {}", saved_group,
                                 saved_division, group, grouping()));
  }
  own.run = start(plan, checkpoint);
  own.plan = plan;
  own.ctis = head.take<std::vector<Time>>();
}

}  // namespace whilst::hosted
