#include "adapters/connectors/reload/reloaded_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "adapters/connectors/file_inputs.hpp"
#include "adapters/job/feeder.hpp"
#include "engine/exec/edge_keys.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

struct Stamp {
  std::string text;
  /// File times are coarse, so a file that changed a moment ago may change again and look the same.
  bool is_fresh = false;
};

Stamp stamp_of(const sql::Declaration& input) {
  Stamp stamp;
  for (const std::string& file :
       files_of_input(input, [](const std::string& /*said_at_first*/) {})) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0) fail_on_file(file, "open");
    if (!S_ISREG(status.st_mode)) throw RunError(printable(file) + ": it is not a regular file");
    stamp.text += fmt::format("{} {} {} {}.{}\n", file, status.st_ino, status.st_size,
                              status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    stamp.is_fresh |= std::abs(std::time(nullptr) - status.st_ctim.tv_sec) <= 2;
  }
  return stamp;
}

/// The last column has each record's copy.
Subscriber collect_into(Listing& rows) {
  const auto twins = std::make_shared<std::unordered_map<std::string, std::size_t>>();
  return {[&rows, twins](const EventBatch& events) {
    const auto values = std::span(events.columns).first(events.columns.size() - 1);
    for (std::size_t i = 0; i < events.size(); ++i) {
      Buffer<char> edge;
      append_edge_key(edge, events.starts[i], values, i);
      const std::string key =
          fmt::format("{} {}", events.ends[i], std::string_view(edge.data(), edge.size()));
      rows.push_back({fmt::format("{} {}", (*twins)[key]++, key),
                      events.starts[i],
                      events.ends[i],
                      {},
                      std::string(events.columns.back().string(i))});
      for (const Column& column : values) rows.back().values.push_back(column.value(i));
    }
  }};
}

std::size_t hash_of(const Listing& rows) {
  std::size_t hash = 0;
  for (const ListedRow& row : rows) boost::hash_combine(hash, row.key);
  return hash;
}

}  // namespace

ReloadedFile::ReloadedFile(sql::Declaration declared, SourceContext context)
    : Source(std::move(declared)),
      source_context_(std::move(context)),
      period_(*declaration().settings.wall_time("reload")) {
  const Location& at = declaration().settings.find("reload")->name_at;
  const std::string& place = declaration().place->text;
  if (place == kStandardPlace || (is_pipe_place(place) && !is_folder(place)))
    at.fail("only a regular file can be reloaded");
  if (const Setting* time = declaration().settings.find("time");
      time != nullptr && time->is_arrival)
    at.fail("a reloaded row starts when it is seen, so leave `arrival()` out");
  // The file is read whole, in any order, and the CTI follows the clock.
  for (const char* option : {"advance", "delay", "idle"}) declaration().settings.remove(option);
  source_context_.is_served = false;
  source_context_.has_copy_column = true;
  first_ = read(source_context_.notify);
  rows_hash_ = hash_of(first_.rows);
  if (!declaration().columns) source_context_.inferred_from = first_.description.inferred_from;
  declaration().columns = first_.schema;
}

ReloadedFile::Version ReloadedFile::read(const Notify& notify) const {
  SourceContext context = source_context_;
  context.notify = notify;
  const std::unique_ptr<FileInput> files = open_file_input(declared(), context);
  FileInput& source = *files;
  check_layout(source);
  Query query;
  const sql::Relation relation = source.add_to(query).relation;
  if (relation.has_any_column)
    declared().name.at.fail("the file is empty, so list its columns in CREATE INPUT");
  if (relation.stream.time_kind() == TimeKind::ticks) {
    declared().name.at.fail(
        "`reload` follows the clock, and this file's times are plain ticks; give it a `unit`");
  }
  Version version{{source.files().begin(), source.files().end()},
                  source.header(),
                  relation.stream.schema(),
                  relation.time_columns,
                  source.describe(),
                  {}};
  version.schema.pop_back();
  version.description.source = record::InputDescription::Source::reloaded_file;
  version.description.times.kind = TimeKind::calendar;
  query.output("rows", relation.stream);
  query.subscribe("rows", collect_into(version.rows));
  const auto on_reject = [&](const Reject& reject) {
    notify("skipped: " + reject.message());
    if (version.skipped++ == 0) version.first_skipped = reject.message();
  };
  const Plan plan = query.plan();
  source.set_use(plan.inputs()[0]);
  feed_to_the_end(plan, std::array<PulledSource*, 1>{&source},
                  {.runtime = {.on_reject = on_reject}, .notify = notify, .before_waiting = [] {}});
  return version;
}

/// A file that is half written, or has lost a column, would end every row.
void ReloadedFile::check_layout(const FileInput& source) const {
  if (!first_.header) return;
  const std::vector<std::string> header = source.header().value_or(std::vector<std::string>());
  for (const std::string& field : *first_.header) {
    const auto is_field = [&](std::string_view name) { return same_name(name, field); };
    const bool matters = std::ranges::any_of(first_.schema, is_field, &Field::name) ||
                         std::ranges::any_of(first_.time_columns, is_field, &sql::TimeColumn::name);
    if (matters && std::ranges::none_of(header, is_field)) {
      throw RunError(
          fmt::format("{}: {}", printable(declared().place->text),
                      header.empty() ? "it is empty" : "it has lost column " + quote(field)));
    }
  }
}

sql::BoundInput ReloadedFile::add_to(Query& query) {
  const InputOptions options = options_when_reloaded(declared().place->text);
  return {declared().name, {query.input(name(), first_.schema, options), first_.time_columns}};
}

void ReloadedFile::restore(const Start& start) {
  if (start.saved != nullptr) Unpacker(start.saved->bytes)(taken_);
}

Snapshot ReloadedFile::snapshot() {
  if (schedule_) taken_.listed = schedule_->listed();
  return {.bytes = pack(taken_)};
}

void ReloadedFile::start() {
  due_ = context_->clock.uptime() + period_;
  schedule_.emplace(context_->runtime->producer(name(), {.when_full = WhenFull::exceed}),
                    std::exchange(first_.rows, {}), taken_, context_->began);
  status_.skipped = first_.skipped;
  count_expired();
}

void ReloadedFile::count_skipped(const Version& version) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(status_.skipped, version.skipped) >= version.skipped) return;
  context_->log.say_sparingly(
      "skipped " + name(),
      fmt::format("input {}: skipped {}; the first: {}", quote(name()),
                  count_of(version.skipped, "bad record"), version.first_skipped));
}

void ReloadedFile::count_expired() {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t more =
      schedule_->expired() - std::exchange(status_.expired, schedule_->expired());
  if (more == 0) return;
  context_->log.say_sparingly(
      "expired " + name(),
      fmt::format("input {}: left out {} whose time was over when first seen; `reload` is for "
                  "lists, so pipe a growing log in with `tail -F`",
                  quote(name()), count_of(more, "row")));
}

void ReloadedFile::tick() {
  if (!is_checking_.exchange(true)) {
    context_->disk.post([this] {
      is_checking_ = false;
      check();
    });
  }
}

void ReloadedFile::check() {
  if (context_->clock.uptime() < due_) return;
  due_ = context_->clock.uptime() + period_;
  std::string problem;
  try {
    reload();
  } catch (const Error& error) {
    problem = error.what();
    stamp_.clear();
  }
  const std::scoped_lock lock(mutex_);
  if (!problem.empty()) ++status_.failures;
  if (std::exchange(status_.problem, problem) == problem) return;
  context_->log.say(fmt::format(
      "input {}: {}", quote(name()),
      problem.empty() ? "its file can be read again" : "it keeps its rows, since " + problem));
}

void ReloadedFile::reload() {
  const Stamp before = stamp_of(declared());
  if (before.text == stamp_) return;
  Version version = read([](const std::string& /*said_at_first*/) {});
  // It is being written, so what was read may be half of it.
  if (stamp_of(declared()).text != before.text) return;
  stamp_ = before.is_fresh ? "" : before.text;
  count_skipped(version);
  const std::size_t hash = hash_of(version.rows);
  if (std::exchange(rows_hash_, hash) == hash) return;
  context_->log.say_sparingly("reload " + name(),
                              fmt::format("input {}: reloaded, with {}", quote(name()),
                                          count_of(version.rows.size(), "row")));
  const std::scoped_lock lock(mutex_);
  ++status_.reloads;
  news_ = std::move(version.rows);
}

void ReloadedFile::see_clock(Time now) {
  if (schedule_->is_full()) return;
  std::unique_lock lock(mutex_);
  std::optional<Listing> news = std::exchange(news_, std::nullopt);
  lock.unlock();
  news ? schedule_->replace(std::move(*news), now) : schedule_->advance(now);
  if (news) count_expired();
}

void ReloadedFile::report(Report& report) {
  const std::scoped_lock lock(mutex_);
  report.count("/file/reloads", status_.reloads,
               {"input_reloads_total", "Times the file was read again."});
  report.count("/file/failures", status_.failures,
               {"input_reload_failures_total", "Times the file could not be read again."});
  report.count("/file/expired", status_.expired,
               {"input_expired_rows_total", "Rows that were over when they were first seen."});
  report.count("/file/skipped", status_.skipped,
               {"input_skipped_rows", "Bad records in the file as it was last read."});
  report.text("/file/problem", status_.problem);
  if (!status_.problem.empty()) report.troubles.push_back({"file_not_read", status_.problem});
}

}  // namespace whilst::serve

namespace whilst {

Connector reload_connector() {
  return {"reload",
          [](sql::Declaration& declared) { return declared.settings.find("reload") != nullptr; },
          make_endpoint<serve::ReloadedFile, SourceContext>};
}

}  // namespace whilst
