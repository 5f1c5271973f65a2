// What the job knows of the places that records come from and results go to.
#pragma once

#include <mutex>
#include <whilst/query.hpp>

#include "adapters/formats/output_format.hpp"
#include "adapters/formats/reject_line.hpp"
#include "adapters/job/checkpointed.hpp"
#include "adapters/job/description.hpp"
#include "adapters/job/report.hpp"
#include "engine/threads/executor.hpp"

namespace whilst {

namespace serve {
struct Context;
}

/// What a source and a sink have in common. Only a server makes these calls, in this order.
class Endpoint {
 public:
  Endpoint() = default;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  /// Its part of a state folder, if it has one.
  virtual Checkpointed* state() { return nullptr; }
  /// Before recovery: takes its address, or throws. The context outlives its last call.
  virtual void connect(serve::Context& /*context*/) {}
  /// Once the context has a runtime, and just before its threads start.
  virtual void start() {}

  /// For a reload, which has made `next` for the same name and connector: whether this can go on in
  /// its stead. It may throw for what `connect` would of that.
  virtual bool can_become(Endpoint& /*next*/) { return false; }
  /// Then, while neither the query's thread nor the network's does anything else.
  virtual void become(Endpoint& /*next*/) {}
  /// On the query's thread, whenever that reads the clock.
  virtual void see_clock(Time /*now*/) {}
  // The rest is on the network's thread.
  virtual void tick() {}
  virtual void report(Report& /*report*/) {}
  /// A reload has removed it. It gives up its address, and may go on to deliver what it has.
  virtual void retire() {}
  /// A shutdown begins. It waits a little for what is unread, and then for what is unsent.
  virtual void hurry() {}
  virtual bool has_unread() const { return false; }
  virtual bool has_unsent() const { return false; }
  /// Once the server's threads have stopped: stops its own. It may be called twice.
  virtual void stop() {}
  /// After that, at a shutdown: settles what is left.
  virtual void finish() {}
};

/// Lets types be inferred from the first records of regular files. Reading the rest then throws
/// SampleMisled, if inference from the whole would have changed what the query does.
struct Sampling {
  std::size_t events;
  /// Whether the script has the name anywhere, in any letter case.
  std::function<bool(const std::string&)> is_named;
};

/// What a source needs of the job that it is made for.
struct SourceContext {
  const Extensions* extensions;
  Notify notify;
  /// Whether the script reads the column "$file".
  bool names_files;
  std::function<void(std::uint64_t bytes)> on_read{};
  /// Then late and bad records are by default left out, and the first record is not waited for.
  bool is_served = false;
  /// How much of a file's text may be held at once.
  std::size_t most_held = SIZE_MAX;
  /// Whether there is one more column, the last, with a copy of each record.
  bool has_copy_column = false;
  /// What has been put before a relative place, and so is no part of "$file".
  std::string added_folder{};
  /// If the declared columns were inferred from an earlier version of the file: from how many
  /// records.
  std::optional<std::size_t> inferred_from{};
  std::optional<Sampling> sampling{};
  /// In a server: as in StoredInput.
  std::string fingerprint{};
};

/// Where one input's records come from. It sends them through the runtime's producers: one for each
/// split, such as a connection or a partition, that has its own progress.
class Source : public Endpoint {
 public:
  explicit Source(sql::Declaration declared) : declared_(std::move(declared)) {}

  const sql::Declaration& declared() const { return declared_; }
  const std::string& name() const { return declared_.name.text; }
  /// No output may write to such a file.
  virtual bool reads(const std::string& /*file*/) const { return false; }

  /// Settles its columns and times.
  virtual sql::BoundInput add_to(Query& query) = 0;
  /// The script could not be bound. It may tell of a cause that lies in its data.
  virtual void remark_on(const QueryError& /*error*/) const {}
  /// Once the query is planned: which columns that reads. It may refuse.
  virtual void set_use(const InputUse& use) { use_ = use; }
  const InputUse& use() const { return use_; }
  /// A file that no output uses is not read, while senders are heard all the same.
  virtual bool is_unread() const { return false; }

  /// From any thread, for a plan that may be reloaded. It then decodes the other columns too.
  void set_read_columns(const InputUse& use);
  /// For Decoder::Options. Empty unless those have been set.
  std::function<bool(const std::string& column)> read_test() const;
  /// A reload has made it in the place of that one, which has stopped sending.
  virtual void follow(const Source& /*earlier*/) {}
  /// After a reload, that output would lack the events that it has sent so far. A source that could
  /// send them again throws QueryError, and says how to have them.
  virtual void check_loss_of_past(const std::string& /*output*/) const {}
  /// For a recording.
  virtual record::InputDescription describe() const { return {}; }

 protected:
  sql::Declaration& declaration() { return declared_; }

 private:
  sql::Declaration declared_;
  InputUse use_;
  mutable std::mutex mutex_;
  std::optional<std::set<std::string>> read_columns_;
};

/// A source that is read a step at a time: by `run` in turn with the others, and by a server on a
/// thread of its own.
class PulledSource : public Source {
 public:
  enum class Outcome : std::uint8_t { sent, blocked, ended };

  struct Sending {
    std::size_t batch_size;
    /// Whether rejects need their original text.
    bool keep_text = false;
    bool is_recorded = false;
    /// Whether a later run goes on from where this one stops.
    bool has_state = false;
    /// Other threads that it may decode on. Its calls stay on this one.
    Executor* pool = nullptr;
  };

  using Source::Source;

  bool is_unread() const final { return !use().used; }

  virtual void open(BatchProducer producer, const Sending& sending) = 0;
  virtual BatchProducer& producer() = 0;
  /// Sends a batch, or the events up to a CTI or a bad record. It does not wait.
  virtual Outcome send_more() = 0;
  /// The same, but it waits so long if it is blocked. False once it has ended.
  bool send_more_or_wait(std::chrono::milliseconds longest);

  /// Whether it may have to be waited for, as a pipe may.
  virtual bool may_block() const = 0;
  /// What becomes readable when it is no longer blocked. With -1 it is tried now and then.
  virtual int descriptor() const { return -1; }
  /// Whether its CTI moves only when its records say so.
  virtual bool is_manual() const = 0;
};

/// Where one output's results go. By default, nowhere.
class Sink : public Endpoint {
 public:
  Sink(sql::Name name, Stream<> stream, OutputOptions options)
      : name_(std::move(name)), stream_(std::move(stream)), options_(std::move(options)) {}
  explicit Sink(const OutputFormat& format)
      : Sink(format.name(), format.stream(), format.options()) {}

  const sql::Name& name() const { return name_; }
  const Stream<>& stream() const { return stream_; }
  const OutputOptions& options() const { return options_; }
  /// Whether it asks the runtime for the results that are open.
  virtual bool needs_open_events() const { return false; }

  /// In place of a server's calls, for a connector's sink in a run: before that, and once it has
  /// succeeded.
  virtual void begin_run() {}
  virtual void commit_run() {}

  /// It is asked for once, and called on the query's thread, as the next two are.
  virtual Subscriber subscriber() { return {}; }
  /// Sends on what it has collected.
  virtual void flush() {}
  /// The results from now on are a reloaded query's, which lasts only once it has a checkpoint.
  virtual void await_checkpoint() {}
  /// On the network's thread: its own part of /metrics.
  virtual std::string gauges() const { return {}; }
  /// The results that it has given up on, for the rejects.
  virtual std::vector<Undelivered> take_undelivered() { return {}; }

 private:
  sql::Name name_;
  Stream<> stream_;
  OutputOptions options_;
};

/// What a sink needs of the job that it is made for.
struct SinkContext {
  /// It outlives the sink.
  OutputFormat& format;
  /// How much may wait in memory for one reader.
  std::size_t most_queued_bytes;
  bool is_served = true;
};

/// One kind of place. connector_list.hpp lists them all.
struct Connector {
  /// Its state is stored under this name.
  std::string_view name;
  /// Which inputs and outputs are its own.
  std::function<bool(sql::Declaration&)> claims;
  /// Either may be missing. Each reads and checks its own options.
  std::function<std::shared_ptr<Source>(sql::Declaration, const SourceContext&)> make_source{};
  std::function<std::shared_ptr<Sink>(sql::Declaration, const SinkContext&)> make_sink{};
  /// The results that an output had yet to deliver, which is no longer this connector's.
  std::function<std::vector<Undelivered>(const std::string& output, const Snapshot&, StateStore&)>
      abandon{};
  /// Whether its outputs have no place, and yet do not go to standard output.
  bool is_placeless = false;
  /// Whether their places are folders.
  bool writes_folders = false;
};

/// For `make_source` and `make_sink`.
template <class Kind, class Context>
std::shared_ptr<Kind> make_endpoint(sql::Declaration declared, const Context& context) {
  return std::make_shared<Kind>(std::move(declared), context);
}

/// The first that has that `maker` and claims the input or output, or null.
template <class Maker>
const Connector* find_connector(std::span<const Connector> connectors, Maker Connector::* maker,
                                sql::Declaration declared) {
  const auto found = std::ranges::find_if(connectors, [&](const Connector& connector) {
    return connector.*maker && connector.claims(declared);
  });
  return found == connectors.end() ? nullptr : &*found;
}

}  // namespace whilst
