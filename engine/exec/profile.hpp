#pragma once

#include <chrono>
#include <memory>

#include "engine/exec/operator.hpp"

namespace whilst {

/// What one operator did in a run.
struct Figures {
  std::uint64_t rows_in = 0;
  std::uint64_t rows_out = 0;
  /// Without that of the operators that it called.
  Duration time{};
  /// With what waited at its ports.
  std::size_t peak_state_bytes = 0;
};

namespace detail {

/// Measures the operators of a graph that runs on one thread.
class Profile {
 public:
  explicit Profile(std::size_t nodes) : figures_(nodes) {}

  /// Numbered as the plan's nodes.
  const std::vector<Figures>& figures() const { return figures_; }

  /// The same operator, with each of its calls measured.
  std::unique_ptr<Operator> metered(std::size_t node, std::size_t ports,
                                    std::unique_ptr<Operator> op);

  /// Measures one call, for as long as it exists.
  class Turn {
   public:
    Turn(Profile& profile, std::size_t node, const Operator& op, std::size_t ports,
         const Output& out);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    void note_state();

    Profile& profile_;
    Figures& figures_;
    Figures* caller_;
    const Operator& op_;
    std::size_t ports_;
    const Output& out_;
    std::uint64_t sent_before_;
  };

 private:
  /// Charges the time since the last switch, and returns who had it.
  Figures* switch_to(Figures* next);

  std::vector<Figures> figures_;
  Figures* running_ = nullptr;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace detail

using detail::Profile;

}  // namespace whilst
