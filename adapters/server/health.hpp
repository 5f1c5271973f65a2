#pragma once

#include "adapters/server/status.hpp"

namespace whilst::serve {

/// Judges whether results are being held, or have lately been lost.
class Health {
 public:
  /// Call it often, since a loss is dated by the first status that shows it.
  std::vector<Problem> see(const Status& status);

 private:
  struct Losses {
    std::uint64_t count;
    std::optional<Duration> latest{};
  };
  /// Since an input last admitted an event.
  struct Streak {
    std::uint64_t events;
    std::uint64_t rejects_before;
  };

  void see(const std::string& output, const std::string& input, const Report::Trouble& trouble);
  void see_rejects(const InputStats& input);

  Duration now_{};
  std::vector<Problem> problems_;
  /// By owner and kind.
  std::map<std::pair<std::string, std::string_view>, Losses> losses_;
  std::map<std::string, Streak> streaks_;
};

}  // namespace whilst::serve
