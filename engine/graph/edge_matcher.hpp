#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <whilst/events.hpp>

#include "engine/data/batch.hpp"
#include "engine/state/saved_state.hpp"

namespace whilst {

/// Where a record came from, kept for as long as it might yet be rejected.
struct Origin {
  std::int64_t line = 0;
  std::string text;
  std::string source{};
};

/// Pairs an input's start and end edges, whichever comes first.
class EdgeMatcher {
 public:
  struct Start {
    EventId id;  ///< kWhole if the event was dropped as late.
    Time given;
    Time admitted;

    auto fields() { return std::tie(id, given, admitted); }
  };
  struct End {
    std::string key;
    Time end;
    Origin origin;

    auto fields() { return std::tie(key, end, origin.line, origin.text, origin.source); }
  };

  /// Equal for the two edges of an event: its id, or else `start` and its `values`. It is added to
  /// `room`, and valid until that grows.
  static std::string_view key(const EventBatch& events, Time start, std::span<const Column> values,
                              std::size_t row, Buffer<char>& room);
  static bool is_id(std::string_view key) { return key.front() == kIdMark; }

  void open(std::string_view key, Start start);
  /// Of several, the latest that was not dropped.
  std::optional<Start> find_open(std::string_view key);
  /// Forgets the one that `find_open` has just given.
  void close_found();

  /// Keeps an end edge whose start edge has not come, and must by the time the CTI is `deadline`.
  void park(End end, Time deadline);
  std::optional<End> take_parked(std::string_view key);
  bool any_parked() const { return !parked_.empty(); }
  std::optional<End> take_overdue(Time cti);

  void save(SavedState& state) const;
  void restore(const SavedState& state);

  std::size_t bytes() const { return bytes_; }

 private:
  static constexpr char kIdMark = '#';
  /// Most keys fit in one with no allocation.
  class Key {
   public:
    Key(std::string_view text) : size_(text.size()) {
      if (size_ > short_.size()) long_ = std::make_unique<std::string>(text);
      text.copy(short_.data(), short_.size());
    }
    operator std::string_view() const { return {long_ ? long_->data() : short_.data(), size_}; }

   private:
    std::size_t size_;
    std::array<char, 40> short_{};
    std::unique_ptr<std::string> long_;
  };
  struct Hash {
    using is_transparent = void;
    using is_avalanching = void;
    std::size_t operator()(std::string_view key) const;
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const { return a == b; }
  };
  /// Those that look alike: first any that were dropped, and each sort in the order in which they
  /// came.
  using Alike = boost::container::small_vector<Start, 1>;
  using Starts = boost::unordered_flat_map<Key, Alike, Hash, Equal>;
  using Ends = std::multimap<Time, End>;
  using EndsByKey = std::multimap<std::string, Ends::iterator, std::less<>>;

  End unpark(EndsByKey::iterator entry);

  Starts open_;
  Starts::iterator found_;
  Ends parked_;
  EndsByKey parked_by_key_;
  std::size_t bytes_ = 0;
};

}  // namespace whilst
