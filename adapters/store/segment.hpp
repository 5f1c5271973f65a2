#pragma once

#include <functional>
#include <tuple>
#include <whilst/time.hpp>

#include "adapters/store/disk.hpp"
#include "engine/store/frames.hpp"

// A log is a row of numbered files, its segments. Each has a head and then compressed blocks, and a
// seal wherever all before it is known to be on disk. docs/formats.md has the layout.

namespace whilst::store {

struct LogFormat {
  StoredFormat stored;
  /// What the names of its segments begin with.
  std::string_view stem;
};

/// An entry's number in its log, and its time by the wall clock.
struct Mark {
  std::uint64_t entry = 0;
  Time time = kAlways;
};

struct SegmentHead {
  /// How it follows on the segment before it.
  enum class Link : std::uint8_t {
    fresh,     ///< A run begins with no state.
    restart,   ///< A run begins with the state that the entries before `first` led to.
    unbroken,  ///< The run goes on.
  };

  Link link = Link::fresh;
  Mark first{};
  /// For the log's owner.
  std::string about{};

  auto fields() { return std::tie(link, first.entry, first.time, about); }
};

std::string segment_start(const LogFormat& format, const SegmentHead& head);
/// The level is Zstandard's.
void append_block(std::string_view block, int level, std::string& bytes);
std::string seal_at(std::uint64_t offset);

/// These throw RunError, with the file and the place, unless it is as it was written.
SegmentHead read_head(const LogFormat& format, const std::filesystem::path& file);

class Segment {
 public:
  /// Reads and checks it. The last of a log may have a torn tail: damage with no seal after it.
  Segment(const LogFormat& format, std::filesystem::path file, bool is_last);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment() = default;

  const SegmentHead& head() const { return head_; }
  void for_each_block(const std::function<void(std::string_view)>& take) const;

  /// What there is to say of a torn tail, or nothing.
  std::string tear() const;
  /// Cuts that off, and puts the rest on disk, so that another segment may follow.
  void finish(Disk& disk) const;

 private:
  void read(const LogFormat& format, bool is_last);
  bool has_seal_after(std::size_t offset) const;

  std::filesystem::path file_;
  std::string bytes_;
  SegmentHead head_;
  std::vector<std::string_view> blocks_;
  std::size_t whole_bytes_ = 0;
};

/// The numbers of a log's segments, from `first` on. Throws RunError if one is missing among them.
std::vector<std::uint64_t> segments_in(const std::filesystem::path& folder, const LogFormat& format,
                                       std::uint64_t first);

}  // namespace whilst::store
