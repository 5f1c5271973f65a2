#pragma once

#include <map>

#include "adapters/connectors/file/skipping.hpp"
#include "adapters/job/checkpointed.hpp"

namespace whilst {

/// What a query has taken in of an input that is read once, so that a restart can go on from there.
/// A file is known by its content, whatever its name, and may have grown.
class TakenFiles : public Checkpointed {
 public:
  struct File {
    /// Of all that it held when the run began.
    std::uint64_t size = 0;
    std::uint64_t hash = 0;
    /// Events and bad records.
    std::uint64_t records = 0;

    auto fields() { return std::tie(size, hash, records); }
  };
  using Files = std::map<std::string, File>;

  struct Position {
    Files files{};
    /// A pipe's records, or those that format version 1 did not count by file. They are read first.
    std::uint64_t uncounted = 0;
    bool has_ended = false;

    auto fields() { return std::tie(files, uncounted, has_ended); }
  };

  /// A pipe has no places.
  TakenFiles(std::string input, std::vector<std::string> places);

  /// It reads the files whole.
  void restore(const Start& start) override;
  std::string reason_to_reset() const override;
  void reset(Time now, const std::map<std::string, Time>& ctis) override;
  void see(const Entry& entry) override;
  void recovered(const Stats& stats) override;
  Snapshot snapshot() override;

  /// Whether the input had ended in an earlier run, and its files have changed since. It is settled
  /// by the recovery, so any thread may ask.
  bool has_unread_news() const { return has_unread_news_; }
  /// Any thread may ask until the input's first record is sent: only records change the counts.
  Skipping skipping() const;

 private:
  void identify(const std::string& place, const Files& among);
  void tell_of_changes() const;

  std::string input_;
  std::vector<std::string> places_;
  Notify notify_;
  Position taken_;
  /// The files as they are now, and the earlier name of each that begins with all that it held
  /// then.
  Files present_;
  std::map<std::string, std::string> earlier_names_;
  /// Those that are no longer there.
  Files lost_;
  /// Whether a file holds something that was not there.
  bool has_news_ = false;
  bool has_unread_news_ = false;
};

}  // namespace whilst
