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
  /// How many records a webhook had been given by some moment.
  struct Debt {
    std::uint64_t records = 0;
    Duration since{};
  };

  void see_losses(Problem problem, std::uint64_t count);
  void see_webhook(const std::string& output, const WebhookStatus& webhook);

  Duration now_{};
  std::vector<Problem> problems_;
  /// By output and kind.
  std::map<std::pair<std::string, std::string_view>, Losses> losses_;
  std::map<std::string, Debt> debts_;
};

}  // namespace whilst::serve
