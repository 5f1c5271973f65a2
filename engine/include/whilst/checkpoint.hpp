#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <whilst/types.hpp>

namespace whilst {

namespace detail {
struct SavedRun;
}

/// All that a run knew at one moment, from which another can go on. It is immutable, copies share
/// it, and any thread may use it.
class Checkpoint {
 public:
  explicit Checkpoint(std::shared_ptr<const detail::SavedRun> run) : run_(std::move(run)) {}

  /// Throws RunError if they are damaged, cut short, or in the format of a later version.
  static Checkpoint from_bytes(std::string_view bytes);
  /// This takes longer than making the checkpoint did, so call it outside the runtime's callbacks.
  std::string to_bytes() const;

  /// How many events, edges and bad records the input had taken in, over all runs. A restored run
  /// needs those after them. Throws QueryError if there is no such input.
  std::uint64_t records(std::string_view input) const;

  const detail::SavedRun& internals() const { return *run_; }

 private:
  std::shared_ptr<const detail::SavedRun> run_;
};

/// How user code that remembers something between calls takes part in checkpoints. `restore` is
/// given what `save` returned, before the first call.
struct StateHook {
  std::function<Record()> save;
  std::function<void(const Record&)> restore;
};

}  // namespace whilst
