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
/// Its text is in the bytes that are unpacked.
Entry unpack_recorded(Unpacker& in);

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
    /// Whether the server went on with another script here, and no crash has undone that.
    bool is_reload = false;
    /// The files that a later reload has read anew.
    std::set<std::string> superseded{};
    std::shared_ptr<const RunDescription> run{};
  };
  /// The entry's text is valid during the call.
  using Take = std::function<void(Entry, const RunDescription&)>;

  /// Reads the heads of the segments.
  explicit Recording(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  /// There is at least one.
  const std::vector<Part>& segments() const { return segments_; }
  const std::optional<Part>& carried() const { return carried_; }
  const RunDescription& latest_run() const { return *segments_.back().run; }
  /// The latest description of each.
  const std::vector<InputDescription>& inputs() const { return inputs_; }
  /// Whether it begins in a run whose earlier entries it knows nothing of.
  bool lacks_beginning() const;

  /// Null if it does not have what a replay needs of that input.
  const InputDescription* find(const std::string& input) const;
  /// The segments before that one, back to where the state began with nothing.
  std::span<const Part> history_before(std::size_t segment) const;

  /// Gives the entries with numbers in that range. Tells of a torn tail, and of entries that are
  /// missing before the next segment.
  void read(const Part& part, const Take& take, const Notify& notify, std::uint64_t first = 0,
            std::uint64_t past = UINT64_MAX) const;

 private:
  void describe(Part& part, const Part* before);
  void find_reloads();

  std::filesystem::path folder_;
  std::vector<Part> segments_;
  std::optional<Part> carried_;
  std::vector<InputDescription> inputs_;
};

}  // namespace whilst::record
