#include "adapters/record/trim.hpp"

#include <map>

#include "adapters/formats/record_copy.hpp"
#include "adapters/record/recording.hpp"

namespace whilst::record {
namespace {

/// What is carried over of one input.
class Carried {
 public:
  explicit Carried(InputDescription description) : description_(std::move(description)) {}

  const InputDescription& description() const { return description_; }

  void see(const Entry& entry) {
    const auto* events = entry.as<EventBatch>();
    if (events != nullptr && description_.source == InputDescription::Source::reloaded_file) {
      see_edges(*events, entry.original);
    } else if (entry.as<Entry::End>() || (events != nullptr && description_.is_table())) {
      whole_.emplace_back(entry.body, entry.original);
    }
  }

  /// Rows start no earlier than `now`, as if the server had been started then.
  void write(std::size_t input, Time now, Packer& out) const {
    for (const auto& [body, copies] : whole_) pack_recorded({body, now, input, 0, {}, copies}, out);
    if (open_.empty()) return;
    EventBuilder edges({});
    ColumnBuilder ids(Type::string);
    std::string copies;
    for (const auto& [id, row] : open_) {
      edges.add(EventKind::start_edge, std::max(row.first, now), kForever);
      ids.add_string(id);
      copies += row.second;
    }
    EventBatch events = edges.take();
    events.edge_ids = ids.share();
    pack_recorded({events, now, input, 0, {}, copies}, out);
  }

 private:
  void see_edges(const EventBatch& edges, std::string_view copies) {
    for (std::size_t row = 0; row < edges.size(); ++row) {
      const std::string id(edges.edge_ids.string(row));
      open_[id] = {edges.starts[row], std::string(take_copy(copies))};
      if (edges.kind(row) == EventKind::end_edge) open_.erase(id);
    }
  }

  InputDescription description_;
  std::vector<std::pair<Entry::Body, std::string>> whole_;
  /// Each row's start and copy, by its id.
  std::map<std::string, std::pair<Time, std::string>> open_;
};

std::size_t size_of(const Recording::Part& part) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(part.file, error);
  return error ? 0 : size;
}

std::size_t count_to_drop(const Recording& recording, const Limits& limits, std::size_t room) {
  const std::vector<Recording::Part>& segments = recording.segments();
  std::size_t bytes = room + (recording.carried() ? size_of(*recording.carried()) : 0);
  for (const Recording::Part& segment : segments) bytes += size_of(segment);
  const Time oldest = limits.age ? segments.back().head.first.time - limits.age->count() : kAlways;
  std::size_t count = 0;
  for (; count + 1 < segments.size(); ++count) {
    if (bytes <= limits.bytes.value_or(SIZE_MAX) && segments[count + 1].head.first.time > oldest)
      break;
    bytes -= size_of(segments[count]);
  }
  return count;
}

std::string carried_file(const Recording& recording, std::size_t dropped) {
  std::map<std::string, Carried> inputs;
  const auto see = [&](const Entry& entry, const RunDescription& run) {
    if (!entry.has_input()) return;
    const InputDescription& input = run.inputs.at(entry.input);
    inputs.try_emplace(input.name, input).first->second.see(entry);
  };
  const Notify said_by_a_replay = [](const std::string& /*line*/) {};
  if (recording.carried()) recording.read(*recording.carried(), see, said_by_a_replay);
  for (std::size_t i = 0; i <= dropped; ++i) {
    const Recording::Part& segment = recording.segments()[i];
    if (segment.head.link == store::SegmentHead::Link::fresh) inputs.clear();
    for (const std::string& input : segment.run->reload.replaced_inputs) {
      if (segment.is_reload) inputs.erase(input);
    }
    if (i < dropped) recording.read(segment, see, said_by_a_replay);
  }

  const Time now = recording.segments()[dropped].head.first.time;
  RunDescription run = recording.latest_run();
  run.inputs.clear();
  run.script.clear();
  Packer entries;
  for (const auto& [name, input] : inputs) {
    input.write(run.inputs.size(), now, entries);
    run.inputs.push_back(input.description());
  }
  std::string bytes =
      store::segment_start(kRecordingFormat, {.first = {0, now}, .about = run.to_bytes()});
  store::append_block(entries.bytes(), 1, bytes);
  return bytes;
}

}  // namespace

void trim(store::Folder& folder, const Limits& limits, std::size_t room) {
  const Recording recording(folder.path());
  const std::size_t dropped = count_to_drop(recording, limits, room);
  const std::uint64_t first = recording.segments()[dropped].number;
  if (dropped > 0)
    folder.put(store::numbered_name(kCarriedStem, first), carried_file(recording, dropped));
  for (const std::string_view stem : {kRecordingFormat.stem, kCarriedStem}) {
    for (const std::uint64_t number : store::numbers_in(folder.path(), stem)) {
      if (number < first) folder.remove(store::numbered_name(stem, number));
    }
  }
}

}  // namespace whilst::record
