#pragma once

#include <deque>

#include "adapters/connectors/file/file_outputs.hpp"
#include "adapters/connectors/reload/reloaded_file.hpp"
#include "adapters/connectors/socket/socket_input.hpp"
#include "adapters/connectors/webhook/outbox.hpp"
#include "adapters/job/bindings.hpp"
#include "adapters/live/outlet.hpp"
#include "adapters/options/memory_plan.hpp"

namespace whilst::serve {

struct ServedOutput {
  std::string name;
  /// None for a file.
  std::optional<net::Address> address{};
  Location place_at{};
  std::size_t queue_bytes = 0;
  std::optional<Setting> headers{};
  std::optional<std::string> authorities_file{};

  OutputFormat* format = nullptr;
  Subscriber to_file{};
  /// For a webhook.
  std::unique_ptr<Outbox> outbox{};
  /// Where else the results go. They are added before the query runs.
  std::vector<Outlet*> outlets{};
};

/// A script, planned for live inputs. Nothing listens yet, and nothing is written. Mistakes throw
/// QueryError, and trouble with its files RunError.
class ServedScript {
 public:
  struct Options {
    PlanOptions plan;
    /// Then any output may get a subscriber.
    bool has_http;
    Notify notify;
    std::optional<std::size_t> memory_limit{};
  };

  ServedScript(SourceText script, const Bindings& bindings, const Options& options);
  ServedScript(const ServedScript&) = delete;
  ServedScript& operator=(const ServedScript&) = delete;
  ~ServedScript() = default;

  const Plan& plan() const { return plan_.value(); }
  const InputUse& use_of(const std::string& input) const;
  record::RunDescription describe() const;

  std::deque<SocketInput>& socket_inputs() { return socket_inputs_; }
  /// Files and pipes that are read once.
  std::deque<FileSource>& sources() { return sources_; }
  std::deque<ReloadedFile>& reloaded_files() { return reloaded_files_; }
  std::deque<ServedOutput>& outputs() { return outputs_; }
  FileOutputs& files() { return files_; }

 private:
  std::vector<sql::BoundInput> add_inputs(std::vector<sql::Declaration> declared, Query& query,
                                          const Options& options);
  ServedOutput& add_output(sql::BoundOutput output, std::span<const sql::BoundOutput> all);

  Extensions extensions_;
  sql::Program program_;
  std::deque<SocketInput> socket_inputs_;
  std::deque<FileSource> sources_;
  std::deque<ReloadedFile> reloaded_files_;
  FileOutputs files_;
  std::deque<OutputFormat> address_formats_;
  std::deque<ServedOutput> outputs_;
  std::optional<Plan> plan_;
};

/// The place as an address. A Unix socket's path is relative to the script.
net::Address address_at(const sql::Name& place);

/// Whether an input or an output has an address, so that the script can only be served.
bool has_address(SourceText script, const Bindings& bindings);

}  // namespace whilst::serve
