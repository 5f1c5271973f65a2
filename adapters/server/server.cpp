#include "adapters/server/server.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/formats/reject_line.hpp"

namespace whilst::serve {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kTickPeriod(50);
/// At a shutdown: for what senders have already sent, and for what clients have yet to take.
constexpr Duration kLastReadingTime = seconds(1);
constexpr Duration kLastWritingTime = seconds(3);

}  // namespace

Server::Server(SourceText script, const Bindings& bindings, ServerOptions options)
    : options_(std::move(options)),
      log_(options_.log, *options_.clock),
      buffers_(MemoryPlan(options_.memory_limit).connections()),
      script_(std::move(script), bindings,
              {options_.plan, options_.http.has_value(), std::bind_front(&Log::say, &log_),
               options_.memory_limit}),
      coordinator_(options_, script_, network_, log_,
                   {[this] { flush_outputs(); }, std::bind_front(&Server::fail, this)}),
      crowd_(script_.plan().inputs().size() + script_.outputs().size()),
      context_{network_,
               writers_first_,
               *options_.clock,
               log_,
               coordinator_,
               buffers_,
               crowd_,
               replaced_bytes_,
               options_.access,
               options_.most_connections,
               options_.rejects.has_value(),
               options_.http.has_value(),
               [this] { flush_outputs(); }},
      endpoints_(context_, script_, options_,
                 [this] {
                   Status all = status();
                   all.rejects = rejects_.list();
                   return all;
                 }),
      began_(options_.clock->now()),
      began_uptime_(options_.clock->uptime()),
      runtime_(query_loop_.context(), script_.plan(), recover()),
      stalls_(script_.plan(), log_) {
  context_.runtime = &runtime_;
  for (const Warning& warning : script_.plan().warnings()) log_.say("warning: " + warning.message);
  for (const Listening& one : listening())
    log_.say(fmt::format("{} listens at {}", one.owner(), one.address.text()));
  start();
}

Server::~Server() {
  stop_query();
  network_.stop();
}

RuntimeOptions Server::recover() {
  RuntimeOptions runtime{
      .batch_size = options_.batch_size,
      .threads = options_.threads,
      .memory_limit = options_.memory_limit,
      .clock = options_.clock,
      .on_reject = std::bind_front(&Server::note_reject, this),
      .on_error = [this](const std::exception& /*error*/) { fail(runtime_.error()); },
      .on_idle = context_.flush_outputs,
      .on_tick = std::bind_front(&Server::on_tick, this),
      .internal = {.suspends_outputs = true}};
  coordinator_.start(runtime, to_time(began_));
  return runtime;
}

void Server::on_tick(Timestamp now) {
  for (ReloadedFile& file : script_.reloaded_files()) file.advance(to_time(now));
  // A query that never catches up would otherwise sit on its rare results.
  flush_outputs();
  if (coordinator_.wants_checkpoint())
    runtime_.checkpoint(
        [this](const Checkpoint& query) { coordinator_.save(query, runtime_.stats()); });
}

/// False if there is nothing to read.
bool Server::start(FileSource& source) {
  const InputUse& use = script_.use_of(source.name());
  if (!use.used) return false;
  BatchProducer producer = runtime_.producer(use.name);
  if (producer.current_cti() == kForever) {
    const bool has_changed = std::ranges::count(coordinator_.unread_inputs(), use.name) > 0;
    log_.say(fmt::format(
        "input {} was read to its end by an earlier run, and is not read again{}; `reload` would "
        "follow a file's changes",
        quote(use.name),
        has_changed ? ", though it has changed; --on-change reset starts afresh with it" : ""));
    return false;
  }
  // The next run has another pipe, which goes on where this one stopped.
  const bool goes_on =
      source.is_pipe() && coordinator_.has_state() && source.options().time != TimeKind::timeless;
  const TakenFiles taken = coordinator_.files_of(use.name);
  Skipping earlier(taken.uncounted +
                   (taken.files.size() == 1 ? taken.files.begin()->second.records : 0));
  for (const auto& [file, part] : taken.files) {
    if (taken.files.size() > 1) earlier.add(file, part.records);
  }
  source.start(
      use, std::move(producer),
      {options_.batch_size, context_.keeps_text || (context_.shows_rejects && source.is_pipe()),
       coordinator_.is_recording(), std::move(earlier), !goes_on});
  return true;
}

void Server::start() {
  for (ReloadedFile& file : script_.reloaded_files()) {
    file.start(context_, coordinator_.rows_of(file.name()), to_time(began_));
    disk_.every(kTickPeriod, [&file] { file.check(); });
  }
  std::vector<FileSource*> to_pump;
  for (FileSource& source : script_.sources()) {
    if (start(source)) to_pump.push_back(&source);
  }
  // So that `health_` has the counts of earlier runs before any new loss.
  std::ignore = status();
  network_.every(kTickPeriod, [this] { tick(); });
  for (net::EventLoop* loop : {&query_loop_, &network_, &disk_})
    loop->start(std::bind_front(&Server::fail, this));
  endpoints_.start_webhooks(std::bind_front(&Server::fail, this));
  for (FileSource* source : to_pump)
    pumps_.emplace_back([this, source](const std::stop_token& stop) { pump(*source, stop); });
}

void Server::pump(FileSource& source, const std::stop_token& stop) {
  attempt([&] {
    while (!stop.stop_requested() && source.send_more_or_wait(kTickPeriod)) {
    }
  });
}

void Server::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (...) {
    fail(std::current_exception());
  }
}

void Server::tick() {
  endpoints_.tick();
  log_.catch_up(false);
  // Taking the status is also what lets `health_` date the losses in it.
  const Stats stats = status().stats;
  stalls_.see(stats, options_.clock->uptime());
  stalls_.see_query_busy(stats, time_without_answer());
  for (const OutputStats& output : stats.outputs) {
    if (output.suspended.empty() || !suspended_.insert(output.name).second) continue;
    log_.say(fmt::format(
        "output {} is suspended, and gives no results until a {}: {}", quote(output.name),
        coordinator_.has_state() ? "start with --on-change reset" : "restart", output.suspended));
  }
  const auto has_ended = [](const InputStats& input) { return input.cti == kForever; };
  if (std::ranges::all_of(stats.inputs, has_ended) && !std::exchange(has_told_of_end_, true))
    log_.say("every input has ended; `whilst run` would exit now");
}

/// By the real clock, since the query's thread owes nothing to a replaced one.
Duration Server::time_without_answer() {
  const auto now = std::chrono::steady_clock::now();
  if (has_answered_.exchange(false)) {
    asked_at_ = now;
    query_loop_.post([this] { has_answered_ = true; });
  }
  return runtime_.is_over() ? Duration() : now - asked_at_;
}

void Server::catch_up() {
  disk_.call([this] {
    for (ReloadedFile& file : script_.reloaded_files()) file.check();
  });
  runtime_.drain();
  query_loop_.call([this] { flush_outputs(); });
  network_.call([this] { tick(); });
}

void Server::flush_outputs() {
  for (const ServedOutput& output : script_.outputs()) {
    for (Outlet* outlet : output.outlets) outlet->flush();
    if (!output.outbox) continue;
    for (const Undelivered& record : output.outbox->take_given_up())
      script_.files().add_reject(record);
  }
  script_.files().flush();
}

void Server::note_reject(const Reject& reject) {
  script_.files().add_reject(reject);
  if (options_.http) rejects_.add(options_.clock->now(), reject);
  log_.say_sparingly(fmt::format("{} {}", reject.input, fate_of(reject)),
                     fmt::format("{}: {}", fate_of(reject), reject.message()));
}

Status Server::status() {
  Status status{runtime_.stats(), script_.plan().time_kind(), options_.clock->now(),
                options_.clock->uptime() - began_uptime_};
  endpoints_.describe(status);
  for (const ReloadedFile& file : script_.reloaded_files())
    status.reloads[file.name()] = file.status();
  for (const FileSource& source : script_.sources()) {
    if (source.is_pipe()) status.replaced_bytes[source.name()] = source.replaced_bytes();
  }
  status.unread_inputs = coordinator_.unread_inputs();
  status.state = coordinator_.status();
  status.stalled = stalls_.stalled();
  status.problems = health_.see(status);
  return status;
}

void Server::reopen() {
  query_loop_.post([this] {
    attempt([this] { script_.files().reopen(); });
    network_.post([this] {
      endpoints_.reload_certificate(options_);
      log_.say("has opened its files again");
    });
  });
}

void Server::stop() { fail(nullptr); }

void Server::fail(std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  if (!error_) error_ = std::move(error);
  is_stopping_ = true;
  stopping_.notify_all();
}

Stats Server::wait() {
  std::unique_lock lock(mutex_);
  stopping_.wait(lock, [this] { return is_stopping_; });
  lock.unlock();

  network_.call([this] { endpoints_.stop_accepting(); });
  wait_while(&Endpoints::has_unread, kLastReadingTime);
  attempt([this] { finish_query(); });
  wait_while(&Endpoints::has_unsent, kLastWritingTime);
  network_.stop();
  log_.catch_up(true);
  endpoints_.finish();
  attempt([this] { coordinator_.save_at_stop(); });
  attempt([this] { close_files(); });
  lock.lock();
  if (error_) std::rethrow_exception(error_);
  return runtime_.stats();
}

/// Between two steps of a connection's work there may be a moment when it has none, so this looks
/// twice.
void Server::wait_while(bool (Endpoints::*is_busy)() const, Duration longest) {
  const auto deadline = std::chrono::steady_clock::now() + longest;
  for (int times_at_rest = 0; times_at_rest < 2 && std::chrono::steady_clock::now() < deadline;) {
    std::this_thread::sleep_for(milliseconds(2));
    network_.call([&] { times_at_rest = (endpoints_.*is_busy)() ? 0 : times_at_rest + 1; });
  }
}

void Server::stop_query() {
  runtime_.stop();
  pumps_.clear();
  disk_.stop();
  query_loop_.stop();
}

void Server::finish_query() {
  runtime_.shut_down();
  std::optional<Reject> fatal;
  std::optional<Checkpoint> last;
  try {
    runtime_.wait();
    if (coordinator_.has_state()) last = runtime_.checkpoint();
  } catch (const RejectError& error) {
    fatal = error.reject();
  } catch (...) {
    fail(std::current_exception());
  }
  stop_query();
  if (fatal) script_.files().add_reject(*fatal);
  flush_outputs();
  coordinator_.stop(last, runtime_.stats());
}

void Server::close_files() {
  // With a state folder, the last checkpoint has what the webhooks did not take.
  for (const ServedOutput& output : script_.outputs()) {
    if (!output.outbox || coordinator_.has_state()) continue;
    output.outbox->give_up_all("the server stopped before the webhook took it");
    for (const Undelivered& record : output.outbox->take_given_up())
      script_.files().add_reject(record);
  }
  script_.files().commit();
}

}  // namespace whilst::serve
