// How a connector keeps its position in a state folder.
#pragma once

#include <map>
#include <whilst/stats.hpp>

#include "adapters/job/places.hpp"
#include "adapters/store/disk.hpp"
#include "engine/runtime/entry.hpp"

namespace whilst {

/// What a state folder offers to connectors. Failures throw RunError.
class StateStore {
 public:
  StateStore() = default;
  StateStore(const StateStore&) = delete;
  StateStore& operator=(const StateStore&) = delete;
  virtual ~StateStore() = default;

  virtual store::Disk& disk() const = 0;
  virtual const std::filesystem::path& path() const = 0;
  /// For what is too large for every checkpoint. It is on disk when this returns, and stays for as
  /// long as snapshots list its number. Any thread may call these two.
  virtual std::uint64_t put_blob(std::string_view bytes) = 0;
  virtual std::string read_blob(std::uint64_t number) const = 0;
};

/// One connector's part of a checkpoint.
struct Snapshot {
  /// Of the layout of `bytes`.
  std::uint64_t version = 1;
  std::string bytes{};
  std::vector<std::uint64_t> blobs{};
  /// The two phases of a commit, which are not stored. Another thread calls them: the first before
  /// the checkpoint is written, and the second once it is on disk.
  std::function<void()> prepare{};
  std::function<void()> commit{};

  auto fields() { return std::tie(version, bytes, blobs); }
};

/// A part of a connector that outlives a run. At a start, the calls come in the order in which they
/// stand here. The later ones come on the query's thread.
class Checkpointed {
 public:
  struct Start {
    StateStore& store;
    Notify notify;
    /// Null if the last checkpoint has none of its.
    const Snapshot* saved;
  };

  Checkpointed() = default;
  Checkpointed(const Checkpointed&) = delete;
  Checkpointed& operator=(const Checkpointed&) = delete;
  virtual ~Checkpointed() = default;

  /// The latest that it reads.
  virtual std::uint64_t version() const { return 1; }
  /// It may look at its files, and changes nothing yet.
  virtual void restore(const Start& start) = 0;
  /// Why `--on-change reset` should start afresh though the query is the same, or nothing.
  virtual std::string reason_to_reset() const { return {}; }

  /// When starting afresh: each note that it had logged since the checkpoint, and then `reset`,
  /// where a sink ends its open events. `ctis` go by the old outputs' names.
  virtual void see_note(std::string_view /*note*/) {}
  virtual void reset(Time /*now*/, const std::map<std::string, Time>& /*ctis*/) {}
  /// Or else, after a crash: each of those notes, and then `roll_back`, which undoes what came
  /// after the checkpoint, since the log will give that again.
  virtual void recover_note(std::string_view /*note*/) {}
  virtual void roll_back() {}

  /// For a source: each of its entries that the query takes, from the log and then live.
  virtual void see(const Entry& /*entry*/) {}
  /// Between those two. `stats` is empty if the query starts afresh.
  virtual void recovered(const Stats& /*stats*/) {}
  /// All results so far have been flushed.
  virtual Snapshot snapshot() = 0;
};

}  // namespace whilst
