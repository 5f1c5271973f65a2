#pragma once

#include <span>
#include <string_view>
#include <whilst/events.hpp>

namespace whilst {

/// Equal for the two edges of an event: its id, or else its start and values. Checkpoints hold the
/// bytes.
struct EdgeKey {
  static constexpr char kIdMark = '#';

  static EdgeKey of(std::string_view bytes);
  bool is_id() const { return bytes.front() == kIdMark; }

  std::string_view bytes;
  std::uint64_t hash;
};

/// Appends the key of an event that has no id.
void append_edge_key(Buffer<char>& key, Time start, std::span<const Column> values,
                     std::size_t row);

/// The keys of a batch's edges.
class EdgeKeys {
 public:
  EdgeKeys(const EventBatch& events, std::span<const Time> starts, std::span<const Column> values);

  EdgeKey operator[](RowIndex row) const { return {bytes_of(row), hashes_[row]}; }

 private:
  std::string_view bytes_of(RowIndex row) const {
    return {bytes_.data() + ends_[row], ends_[row + 1] - ends_[row]};
  }
  void write_words(std::span<const Time> starts, std::span<const Column> values);
  void write_each(const EventBatch& events, std::span<const Time> starts,
                  std::span<const Column> values);

  Buffer<char> bytes_;
  Buffer<std::size_t> ends_;  // After a zero.
  Buffer<std::uint64_t> hashes_;
};

}  // namespace whilst
