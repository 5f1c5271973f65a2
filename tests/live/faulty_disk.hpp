#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "adapters/store/disk.hpp"

namespace whilst::test {

enum class Fault : std::uint8_t {
  short_write,  ///< It writes half of what it is given, and works on.
  failed_sync,  ///< Once. What was to be synced is lost for good at a later loss of power.
  full_disk,    ///< It writes half, and then no more.
  power_loss,   ///< All that was not synced is lost.
  torn_write,   ///< The same, but half of what was added to each file is there, and then zeros.
};

/// The real disk, which fails at one chosen call. It remembers what has been synced.
class FaultyDisk : public store::Disk {
 public:
  /// Calls are counted from 0.
  FaultyDisk(Fault fault, int failing_call) : fault_(fault), calls_left_(failing_call) {}

  ssize_t write(int descriptor, std::string_view bytes) override;
  int sync(int descriptor) override;

  bool has_reached_call() const { return calls_left_ < 0; }
  bool has_given_error() const { return has_given_error_; }
  /// Once nothing writes: makes the folder what the fault would have left of it.
  void settle(const std::filesystem::path& folder) const;

 private:
  using Inode = std::uint64_t;

  int fail(int cause);
  bool is_off() const { return has_reached_call() && fault_ >= Fault::power_loss; }
  void remember(int descriptor);
  std::string left_of(Inode inode) const;

  Fault fault_;
  std::atomic<int> calls_left_;
  std::atomic<bool> has_given_error_ = false;

  std::mutex mutex_;
  std::map<Inode, std::string> synced_bytes_;
  std::map<std::filesystem::path, std::map<std::string, Inode>> synced_names_;
  /// So that no number is used again.
  std::map<Inode, Descriptor> kept_open_;
};

}  // namespace whilst::test
