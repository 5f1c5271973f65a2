#pragma once

#include "adapters/job/description.hpp"
#include "adapters/job/places.hpp"
#include "adapters/store/segment.hpp"
#include "engine/runtime/entry.hpp"
#include "engine/store/pack.hpp"

namespace whilst::record {

inline constexpr store::LogFormat kRecordingFormat{{"recording", "WHILSTRC", 2}, "segment"};
/// The stem of the file that has what is still needed of the segments that have been dropped. Its
/// number is that of the first one that is left.
inline constexpr std::string_view kCarriedStem = "carried";

void pack_recorded(const Entry& entry, Packer& out);

/// Reads a folder of segments. It changes nothing, and a run may be adding to it meanwhile. Damage
/// throws RunError.
class Recording {
 public:
  struct Part {
    std::filesystem::path file;
    std::uint64_t number;
    store::SegmentHead head;
    /// The number of its first entry that a restart has undone, since the state did not have it.
    std::uint64_t undone_from = UINT64_MAX;
  };
  /// The entry's text is valid during the call.
  using Take = std::function<void(Entry, const RunDescription&)>;

  /// Reads the heads of the segments.
  explicit Recording(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  /// There is at least one.
  const std::vector<Part>& segments() const { return segments_; }
  const std::optional<Part>& carried() const { return carried_; }
  /// Without its inputs.
  const RunDescription& latest_run() const { return latest_run_; }
  /// The latest description of each.
  const std::vector<InputDescription>& inputs() const { return inputs_; }
  /// Whether it begins in a run whose earlier entries it knows nothing of.
  bool lacks_beginning() const;

  /// Tells of a torn tail, and of entries that are missing before the next segment.
  void read(const Part& part, const Take& take, const Notify& notify) const;

 private:
  void describe(const Part& part);

  std::filesystem::path folder_;
  std::vector<Part> segments_;
  std::optional<Part> carried_;
  RunDescription latest_run_;
  std::vector<InputDescription> inputs_;
};

}  // namespace whilst::record
