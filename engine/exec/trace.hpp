#pragma once

#include <map>

#include "engine/exec/ingress.hpp"
#include "engine/exec/open_events.hpp"
#include "engine/time/bounds.hpp"

namespace whilst {

class PlanNode;

inline constexpr std::string_view kSkippedAsBad = "skipped as bad";

/// A record that did not enter the query as it was given.
struct LeftOut {
  /// Such as "dropped as late".
  std::string_view fate;
  Origin origin;
  std::string reason;
  /// When it was to start. With no event, when the one before it did.
  Time time = kAlways;
  /// As it was given. Empty for a bad record or an end edge.
  Batch event{};
  /// When it starts instead, if it was kept.
  Time moved_to = kForever;
};

/// Keeps what one node gives, as whole events.
class Tap : public Operator {
 public:
  /// It keeps the first `most` events that are live in `span`, and the first `most_left_out`.
  struct Wish {
    Span span{};
    std::size_t most = SIZE_MAX;
    std::size_t most_left_out = SIZE_MAX;
  };

  explicit Tap(Wish wish) : wish_(wish) {}

  /// For each graph of the run in turn. `ingress` is null unless the node is an input.
  void attach(Output& stream, Ingress* ingress);
  void on_batch(Port port, const Batch& batch, Output& out) override;
  void on_closes(Port port, const Closes& closes, Output& out) override;
  void on_cti(Port port, Time cti, Output& out) override;

  // For the ingress. A start edge that it drops has a key, by which its end edge finds it.
  void leave_out(LeftOut record);
  void open_last_left_out(std::string_view key);
  void close_left_out(std::string_view key, Time end);

  /// Call it after the run, and before the rest. Events that are still open then last forever.
  void finish();
  const Batch& events() const { return events_; }
  /// For a row of an input's `events`, or of a part of them.
  static Origin origin(const Batch& events, RowIndex row);
  /// Kept or not.
  std::uint64_t events_seen() const { return events_seen_; }
  const std::vector<LeftOut>& left_out() const { return left_out_; }
  std::uint64_t left_out_seen() const { return left_out_seen_; }
  Time cti() const { return cti_; }
  /// The finite ones. Of very many it keeps an even spread.
  const std::vector<Time>& ctis() const { return ctis_; }
  std::uint64_t ctis_seen() const { return ctis_seen_; }

 private:
  Batch wished_for(const Batch& batch) const;
  Batch with_origins(Batch batch) const;
  void keep(const Batch& whole);

  Wish wish_;
  const Ingress* ingress_ = nullptr;
  Output nowhere_{1};
  OpenEvents open_{false, 4096};
  BatchBuilder whole_;
  Batch events_;
  std::size_t taken_ = 0;
  std::uint64_t events_seen_ = 0;
  Time last_start_ = kAlways;

  std::vector<LeftOut> left_out_;
  std::uint64_t left_out_seen_ = 0;
  bool kept_last_left_out_ = false;
  std::multimap<std::string, std::size_t, std::less<>> open_left_out_;

  Time cti_ = kAlways;
  std::vector<Time> ctis_;
  std::uint64_t ctis_seen_ = 0;
  std::uint64_t cti_stride_ = 1;
};

namespace detail {

/// The taps of a run, by the nodes of its plan.
class Trace {
 public:
  /// A node that is named twice keeps what either wish asks for.
  void wish_for(const PlanNode& node, Tap::Wish wish);

  /// For the graph. It does nothing for a node that nobody wished for.
  void attach(const PlanNode& node, Output& stream, Ingress* ingress);
  void finish();
  const Tap& of(const PlanNode& node) const { return taps_.at(&node); }
  bool has_left_out_any() const;

 private:
  std::map<const PlanNode*, Tap::Wish> wishes_;
  std::map<const PlanNode*, Tap> taps_;
};

}  // namespace detail

using detail::Trace;

}  // namespace whilst
