#pragma once

#include <map>
#include <whilst/runtime.hpp>

#include "adapters/job/places.hpp"
#include "adapters/live/access.hpp"
#include "adapters/live/limits.hpp"
#include "adapters/live/listeners.hpp"
#include "adapters/record/record_options.hpp"
#include "adapters/store/disk.hpp"

namespace whilst::serve {

/// What is done with a script that is another query than the one whose state there is.
enum class OnChange : std::uint8_t { keep, refuse, reset };

/// The parameters of a request, by their names.
using Parameters = std::map<std::string, std::string>;

struct ServerOptions {
  /// Takes the log's lines, one at a time, on any thread.
  Notify log{};
  PlanOptions plan{};
  std::size_t batch_size = RuntimeOptions().batch_size;
  std::size_t threads = 1;
  /// With the network's own.
  std::size_t decoding_threads = 1;
  /// A port, a host and a port, or a URL with no path.
  std::optional<sql::Name> http{};
  Access access{};
  /// Both or neither, in PEM.
  std::optional<std::string> certificate_file{};
  std::optional<std::string> key_file{};
  /// Late and bad records are added to it.
  std::optional<sql::Name> rejects{};
  /// At each address.
  std::size_t most_connections = kUsualMostConnections;
  std::optional<std::size_t> memory_limit{};

  std::optional<std::string> state{};
  OnChange on_change = OnChange::keep;
  Duration checkpoint_period = std::chrono::seconds(10);
  std::optional<record::RecordOptions> record{};

  /// Gives the script as it is now, for a reload. By default only its imports are read again.
  std::function<SourceText()> read_script{};
  /// Answers `GET /why` from the recording, in JSON. It calls `check` often, which may throw.
  std::function<std::string(const SourceText& script, const Parameters& question,
                            const std::function<void()>& check)>
      explain_why{};
  std::shared_ptr<store::Disk> disk = std::make_shared<store::Disk>();
  /// For events' times, and for every limit of time but those of a shutdown.
  std::shared_ptr<const Clock> clock = std::make_shared<Clock>();
};

}  // namespace whilst::serve
