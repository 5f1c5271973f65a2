#pragma once

#include "adapters/connectors/folder/partitioned_files.hpp"
#include "adapters/job/checkpointed.hpp"

namespace whilst::serve {

/// An output's results on their way to its folder, exactly once.
///
/// They are appended to a numbered file, whose head says what is to become of it. A checkpoint has
/// the open file's number and size. Those before it are *sealed*, and are published once the
/// checkpoint is on disk. Doing that again after a crash writes the same files.
class Spool : public Checkpointed {
 public:
  struct Target {
    std::string folder;
    FolderLayout layout;

    auto fields() { return std::tie(folder, layout); }
  };

  explicit Spool(const std::string& output);

  /// With no state folder: keeps its files in that one, and publishes what a crash has left there.
  void keep_in(const std::filesystem::path& folder);

  // These three are for the query's thread.
  /// A file is for one target, which is packed.
  void append(const std::string& target, std::span<const Column> fields, std::size_t rows);
  /// Seals the open file once it has been so long.
  void seal_if_due(Time now, Duration age);
  /// With no state folder, it publishes too.
  void seal();

  /// For any thread.
  bool has_files() const { return !store::numbers_in(folder_, stem_).empty(); }
  /// Publishes all that its files hold, whatever a checkpoint says.
  void publish_all();

  void restore(const Start& start) override;
  void reset(Time now, const std::map<std::string, Time>& ctis) override;
  void roll_back() override;
  Snapshot snapshot() override;

 private:
  std::filesystem::path path_of(std::uint64_t number) const;
  void begin_file(const std::string& target);
  void publish_before(std::uint64_t number);
  void publish(const std::filesystem::path& file) const;

  std::string stem_;
  store::Disk own_disk_;
  store::Disk* disk_ = &own_disk_;
  std::filesystem::path folder_;
  bool has_state_ = false;
  std::uint64_t number_ = 0;
  std::uint64_t size_ = 0;
  std::string target_;
  std::shared_ptr<store::File> file_;
  std::vector<std::shared_ptr<store::File>> unsynced_;
  Time opened_at_ = kForever;
};

}  // namespace whilst::serve
