#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <whilst/stats.hpp>

#include "adapters/server/latest_rejects.hpp"

namespace whilst::serve {

/// Why the server ended a connection.
enum class Cut : std::uint8_t {
  token,     ///< It gave none, or a wrong one.
  protocol,  ///< It speaks something else, or its text cannot be read on.
  timeout,
  slow,     ///< It does not read what it is sent.
  crowded,  ///< It made room for a new one.
};
inline constexpr std::array<std::string_view, 5> kCutNames = {"token", "protocol", "timeout",
                                                              "slow", "crowded"};

/// Of an address that takes connections.
struct ListenerStatus {
  std::string address;
  std::size_t open = 0;
  std::uint64_t accepted = 0;
  std::array<std::uint64_t, kCutNames.size()> cut{};
};

struct DatagramStatus {
  std::string address;
  std::uint64_t received = 0;
  std::uint64_t dropped = 0;
  std::uint64_t refused = 0;
};

struct ReloadStatus {
  std::uint64_t reloads = 0;
  /// Rows that were over when they were first seen.
  std::uint64_t expired = 0;
  /// Bad records in the file as it was last read.
  std::uint64_t skipped = 0;
  std::uint64_t failures = 0;
  /// Why the file cannot be read as it is now, or nothing.
  std::string problem{};
};

struct WebhookStatus {
  std::uint64_t delivered = 0;
  std::uint64_t failures = 0;
  std::uint64_t dropped = 0;
  std::size_t queued = 0;
  /// Why the latest try failed, or nothing.
  std::string problem{};
};

/// Of `--state`.
struct StateStatus {
  std::uint64_t checkpoints = 0;
  /// Of the latest.
  std::size_t checkpoint_bytes = 0;
  Timestamp checkpoint_time{};
};

/// A way in which results are being lost or held.
struct Problem {
  /// Empty where it is not known.
  std::string output;
  /// One of a few fixed words.
  std::string_view kind;
  std::string reason;
};

/// The server at one moment. The maps go by the names of inputs or outputs.
struct Status {
  Stats stats;
  TimeKind time_kind;
  Timestamp now;
  Duration uptime;

  std::map<std::string, ListenerStatus> input_listeners{};
  std::map<std::string, DatagramStatus> datagrams{};
  std::map<std::string, ReloadStatus> reloads{};
  std::map<std::string, std::uint64_t> replaced_bytes{};

  std::map<std::string, ListenerStatus> output_listeners{};
  std::map<std::string, std::size_t> subscribers{};
  std::map<std::string, WebhookStatus> webhooks{};
  /// Those that had ended, and whose files have changed since.
  std::vector<std::string> unread_inputs{};
  /// Why, for each output that is.
  std::map<std::string, std::string> stalled{};
  std::vector<Problem> problems{};
  LatestRejects::List rejects{};

  std::optional<StateStatus> state{};
  std::optional<ListenerStatus> http{};
  std::map<int, std::uint64_t> replies{};

  /// How far a calendar CTI is behind the clock, if it is finite.
  std::optional<double> lag_seconds(Time cti) const;
};

std::string status_json(const Status& status);
/// In Prometheus's text format.
std::string metrics_text(const Status& status);

}  // namespace whilst::serve
