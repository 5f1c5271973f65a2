#include "adapters/server/server.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "adapters/formats/reject_line.hpp"
#include "adapters/options/memory_plan.hpp"
#include "adapters/server/preview.hpp"
#include "engine/plan/planner.hpp"

namespace whilst::serve {
namespace {

constexpr std::chrono::milliseconds kTickPeriod(50);

net::Address http_address(sql::Name place) {
  if (std::ranges::all_of(place.text, is_digit)) place.text.insert(0, 1, ':');
  if (!is_address(place.text)) place.text.insert(0, "http://");
  net::Address address = address_at(place);
  if (!address.is_http() || address.path != "/")
    place.at.fail("expected a port, or an address such as 127.0.0.1:8080 or https://0.0.0.0:8443");
  return address;
}

void pump(PulledSource& source, Executor& thread, bool& has_ended) {
  thread.post([&source, &thread, &has_ended] {
    has_ended = !source.send_more_or_wait(kTickPeriod);
    if (!has_ended) pump(source, thread, has_ended);
  });
}

}  // namespace

Server::Server(SourceText script, const Bindings& bindings, ServerOptions options)
    : options_(std::move(options)),
      bindings_(bindings),
      log_(options_.log, *options_.clock),
      buffers_(MemoryPlan(options_.memory_limit).connections()),
      began_(options_.clock->now()),
      began_uptime_(options_.clock->uptime()),
      job_(std::make_shared<ServedJob>(std::move(script), bindings, job_options())),
      coordinator_(coordinator_options(), network_, log_),
      crowd_(job_->plan().inputs().size() + job_->plan().internals().roots.size()),
      listeners_(options_.certificate_file, options_.key_file),
      context_{
          .network = network_,
          .disk = disk_,
          .clock = *options_.clock,
          .log = log_,
          .listeners = listeners_,
          .access = options_.access,
          .most_connections = options_.most_connections,
          .writers_first = writers_first_,
          .decoders = decoders_,
          .buffers = buffers_,
          .crowd = crowd_,
          .has_http = options_.http.has_value(),
          .has_state = options_.state.has_value(),
          .is_recording = options_.record.has_value(),
          .keeps_text = options_.rejects.has_value(),
          .began = to_time(began_),
          .flush_outputs = [this] { flush_outputs(); },
          .after_kept = std::bind_front(&CheckpointCoordinator::then_on_network, &coordinator_),
          .after_results_kept = std::bind_front(&Server::after_results_kept, this),
          .log_note = std::bind_front(&CheckpointCoordinator::log_note, &coordinator_),
          .log_results = std::bind_front(&CheckpointCoordinator::log_results, &coordinator_),
          .fail = std::bind_front(&Server::fail, this)},
      runtime_([this] {
        // It may make the job anew.
        RuntimeOptions recovered = recover();
        return Runtime(query_loop_.context(), job_->plan(), std::move(recovered));
      }()),
      stalls_(job_->plan(), log_) {
  context_.runtime = &runtime_;
  for (const Warning& warning : job_->plan().warnings()) log_.say("warning: " + warning.message);
  for (const Listening& one : listening())
    log_.say(fmt::format("{} listens at {}", one.owner(), one.address.text()));
  start();
}

Server::~Server() {
  is_ending_ = true;
  runtime_.stop();
  for (Worker* worker : {&reloader_, &answerer_}) worker->thread.stop();
  stop_query();
  network_.stop();
  for (Endpoint* endpoint : job_->endpoints()) endpoint->stop();
}

ServedJob::Options Server::job_options() {
  return {options_.plan, options_.http.has_value(), std::bind_front(&Log::say, &log_),
          options_.memory_limit,
          options_.rejects ? std::optional(options_.rejects->text) : std::nullopt};
}

CheckpointCoordinator::Work Server::work_of(ServedJob& job, const Plan& plan) {
  return {plan,
          options_.state ? job.participants() : std::vector<Participant>(),
          {true, options_.record ? job.describe_inputs() : std::vector<record::InputDescription>(),
           options_.threads, options_.batch_size, options_.state.has_value(), pack(job.stored()),
           generations_of(plan.internals().recipe.allowed)}};
}

CheckpointCoordinator::Options Server::coordinator_options() {
  return {
      .state = options_.state,
      .record = options_.record,
      .disk = *options_.disk,
      .clock = *options_.clock,
      .checkpoint_period = options_.checkpoint_period,
      .memory_limit = options_.memory_limit,
      .keeps_text = options_.rejects.has_value(),
      .recovery = {options_.on_change == OnChange::reset, to_time(began_),
                   [this] { writing_job().files().open(options_.rejects); },
                   std::bind_front(&Server::set_aside, this)},
      .flush_outputs = [this] { flush_outputs(); },
      .on_old_reject = [this](const Reject& reject) { writing_job().files().add_reject(reject); },
      .on_error = std::bind_front(&Server::fail, this)};
}

/// With no file of rejects, they stay in the state folder.
void Server::set_aside(const std::string& key, const Snapshot& part, StateStore& store) {
  const std::vector<Undelivered> records = ServedJob::abandon(key, part, store);
  if (records.empty()) return;
  abandoned_ += records.size();
  const std::string place =
      options_.rejects ? options_.rejects->text : (store.path() / "undelivered.jsonl").string();
  if (options_.rejects) {
    for (const Undelivered& record : records) writing_job().files().add_reject(record);
  } else {
    store::File file(store.disk(), place, O_WRONLY | O_CREAT | O_APPEND);
    for (const Undelivered& record : records) file.write(reject_line(record));
    file.sync();
  }
  log_.say(fmt::format("output {}: {}, so its backlog of {} is put in {}", quote(records[0].output),
                       records[0].reason, count_of(records.size(), "record"), printable(place)));
}

void Server::connect() {
  for (Endpoint* endpoint : job_->endpoints()) endpoint->connect(context_);
  routes_.status = [this] {
    Status all = status();
    all.rejects = rejects_.list();
    return all;
  };
  routes_.gauges = [this] {
    std::string text;
    for (const Sink* sink : job_->sinks()) text += sink->gauges();
    return text;
  };
  routes_.reload = task_on(reloader_, [this] { return reload(); });
  routes_.view = [this](const std::string& name, const Parameters& parameters) {
    return task_on(answerer_, [=, this] { return view(name, parameters); });
  };
  routes_.why = [this](const Parameters& question) {
    return task_on(answerer_, [=, this] { return why(question); });
  };
  set_routes();
  if (options_.http) {
    const net::Address address = http_address(*options_.http);
    options_.http->at.blame([&] { options_.access.check_listening(address); });
    http_ = &listeners_.add(
        context_, {Listening::Role::http, "", address}, options_.http->at,
        [this](Arrival arrival) { return make_http_connection(std::move(arrival), routes_); });
  }
  listeners_.check_certificate_is_used();
}

void Server::set_routes() {
  routes_.inputs = job_->posted_inputs();
  routes_.outputs = job_->event_streams();
}

/// Null unless the state is another query's, and is to be kept.
std::unique_ptr<ServedJob> Server::find_earlier_job() {
  const SavedServer* saved = coordinator_.found();
  if (saved == nullptr || saved->script.empty() || options_.on_change != OnChange::keep)
    return nullptr;
  try {
    detail::plan_as_saved(job_->plan(), saved->query->internals());
    return nullptr;
  } catch (const QueryError&) {
    return job_of(*saved, job_->job().program().source().folder, bindings_.extensions,
                  job_options());
  }
}

RuntimeOptions Server::recover() {
  earlier_job_ = find_earlier_job();
  earlier_job_ ? prepare_reload_at_start() : coordinator_.prepare(work_of(*job_, job_->plan()));
  connect();
  RuntimeOptions runtime{
      .batch_size = options_.batch_size,
      .threads = options_.threads,
      .memory_limit = options_.memory_limit,
      .clock = options_.clock,
      .on_reject = std::bind_front(&Server::note_reject, this),
      .on_error = [this](const std::exception& /*error*/) { fail(runtime_.error()); },
      .on_idle = context_.flush_outputs,
      .on_tick = std::bind_front(&Server::on_tick, this),
      .internal = {.suspends_outputs = true, .is_reloadable = true}};
  coordinator_.start(runtime, to_time(began_));
  if (earlier_job_) reload_at_start(runtime);
  earlier_job_.reset();
  return runtime;
}

void Server::on_tick(Timestamp now) {
  for (Endpoint* endpoint : job_->endpoints()) endpoint->see_clock(to_time(now));
  // A query that never catches up would otherwise sit on its rare results.
  flush_outputs();
  if (coordinator_.wants_checkpoint())
    runtime_.checkpoint(
        [this](const Checkpoint& query) { coordinator_.save(query, runtime_.stats()); });
}

/// False if there is nothing to read.
bool Server::open(PulledSource& source) {
  if (source.is_unread()) return false;
  BatchProducer producer = runtime_.producer(source.name());
  if (producer.current_cti() == kForever) {
    log_.say(
        fmt::format("input {} was read to its end by an earlier run, and is not read again; "
                    "`reload` would follow a file's changes",
                    quote(source.name())));
    return false;
  }
  const bool keeps_text = context_.keeps_text || (context_.has_http && source.may_block());
  source.open(std::move(producer),
              {options_.batch_size, keeps_text, context_.is_recording, context_.has_state});
  return true;
}

void Server::start() {
  std::vector<PulledSource*> pulled;
  for (const ServedJob::Member& member : job_->members()) {
    auto* source = member.as<PulledSource>();
    if (source != nullptr && open(*source)) pulled.push_back(source);
  }
  // So that `health_` has the counts of earlier runs before any new loss.
  const std::size_t abandoned = std::exchange(abandoned_, 0);
  std::ignore = status();
  abandoned_ = abandoned;
  for (Endpoint* endpoint : job_->endpoints()) endpoint->start();
  for (const ServedJob::Member& leaver : job_->leavers()) leaver.endpoint->retire();
  network_.every(kTickPeriod, [this] { tick(); });
  for (Executor* loop : {&query_loop_, &disk_}) loop->start(std::bind_front(&Server::fail, this));
  for (PulledSource* source : pulled) start_pump(*source);
  for (Executor* loop : {&network_, &reloader_.thread, &answerer_.thread})
    loop->start(std::bind_front(&Server::fail, this));
}

void Server::start_pump(PulledSource& source) {
  Pump& own = pumps_[&source];
  if (own.has_ended) return;
  Executor& thread = own.thread.emplace();
  pump(source, thread, own.has_ended);
  thread.start(std::bind_front(&Server::fail, this));
}

void Server::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (...) {
    fail(std::current_exception());
  }
}

void Server::tick() {
  listeners_.tick();
  for (Endpoint* endpoint : job_->endpoints()) endpoint->tick();
  log_.catch_up(false);
  // Taking the status is also what lets `health_` date the losses in it.
  const Stats stats = status().stats;
  stalls_.see(stats, options_.clock->uptime());
  stalls_.see_query_busy(stats, time_without_answer());
  for (const OutputStats& output : stats.outputs) {
    if (output.suspended.empty() || !suspended_.insert(output.name).second) continue;
    log_.say(fmt::format(
        "output {} is suspended, and gives no results until a {}: {}", quote(output.name),
        coordinator_.has_state() ? "reload of a changed script, or a start with --on-change reset"
                                 : "reload of a changed script, or a restart",
        output.suspended));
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
  network_.call([this] {
    for (Endpoint* endpoint : job_->endpoints()) endpoint->tick();
  });
  disk_.call([] {});
  runtime_.drain();
  query_loop_.call([this] { flush_outputs(); });
  network_.call([this] { tick(); });
}

void Server::flush_outputs() {
  FileOutputs& files = writing_job().files();
  for (Sink* sink : job_->sinks()) {
    sink->flush();
    for (const Undelivered& record : sink->take_undelivered()) files.add_reject(record);
  }
  files.flush();
}

void Server::note_reject(const Reject& reject) {
  job_->files().add_reject(reject);
  if (options_.http) rejects_.add(options_.clock->now(), reject);
  log_.say_sparingly(fmt::format("{} {}", reject.input, fate_of(reject)),
                     fmt::format("{}: {}", fate_of(reject), reject.message()));
}

Status Server::status() {
  Status status{runtime_.stats(), job_->plan().time_kind(), options_.clock->now(),
                options_.clock->uptime() - began_uptime_};
  for (const ServedJob::Member& member : job_->members())
    member.endpoint->report((member.is_source ? status.inputs : status.outputs)[member.name]);
  for (const ServedJob::Member& old : job_->leavers()) {
    if (old.is_source || old.endpoint->state() == nullptr) continue;
    Report report;
    old.endpoint->report(report);
    std::ranges::copy(report.troubles, std::back_inserter(status.outputs[old.name].troubles));
  }
  status.own.count("/reloads/done", reloads_,
                   {"reloads_total", "Changed scripts that were taken up."});
  status.own.count("/reloads/refused", refused_reloads_,
                   {"reloads_refused_total", "Changed scripts that were not."});
  status.own.text("/reloads/problem", reload_problem_);
  if (options_.record) status.own.text("/recording", options_.record->folder);
  if (http_ != nullptr) http_->report("http", "/http", status.own);
  for (const auto& [code, count] : routes_.replies) {
    status.own.count(fmt::format("/http/replies/{}", code), count,
                     {"http_replies_total", "By status.", {{"code", std::to_string(code)}}});
  }
  status.own.troubles.push_back(
      {"webhook_dropped", "results were waiting for an output that has gone", abandoned_});
  status.state = coordinator_.status();
  status.stalled = stalls_.stalled();
  status.problems = health_.see(status);
  return status;
}

void Server::reopen() {
  query_loop_.post([this] {
    attempt([this] { job_->files().reopen(); });
    network_.post([this] {
      listeners_.reload_certificate(log_);
      log_.say("has opened its files again");
      routes_.reload([](const Reply& /*logged*/) {});
    });
  });
}

}  // namespace whilst::serve
