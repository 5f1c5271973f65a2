#include "adapters/connectors/reload/reloaded_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "adapters/job/feeder.hpp"
#include "engine/exec/edge_keys.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

struct Stamp {
  std::string text;
  /// File times are coarse, so a file that changed a moment ago may change again and look the same.
  bool is_fresh = false;
};

Stamp stamp_of(const sql::Name& place) {
  Stamp stamp;
  for (const std::string& file : files_at(place)) {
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
    : declared_(std::move(declared)),
      source_context_(std::move(context)),
      period_(*declared_.settings.wall_time("reload")) {
  const Location& at = declared_.settings.find("reload")->name_at;
  if (declared_.place->text == kStandardPlace || is_pipe_place(declared_.place->text))
    at.fail("only a regular file can be reloaded");
  if (const Setting* time = declared_.settings.find("time"); time != nullptr && time->is_arrival)
    at.fail("a reloaded row starts when it is seen, so leave `arrival()` out");
  // The file is read whole, in any order, and the CTI follows the clock.
  for (const char* option : {"advance", "delay", "idle"}) declared_.settings.remove(option);
  source_context_.is_served = false;
  source_context_.has_copy_column = true;
  first_ = read(source_context_.notify);
  rows_hash_ = hash_of(first_.rows);
  if (!declared_.columns) source_context_.inferred_from = first_.description.inferred_from;
  declared_.columns = first_.schema;
}

ReloadedFile::Version ReloadedFile::read(const Notify& notify) const {
  SourceContext context = source_context_;
  context.notify = notify;
  FileSource source(declared_, context);
  source.open();
  source.survey();
  check_layout(source);
  Query query;
  const sql::Relation relation = source.add_to(query).relation;
  if (relation.has_any_column)
    declared_.name.at.fail("the file is empty, so list its columns in CREATE INPUT");
  if (relation.stream.time_kind() == TimeKind::ticks) {
    declared_.name.at.fail(
        "`reload` follows the clock, and this file's times are plain ticks; give it a `unit`");
  }
  Version version{source.files(),        source.header(),   relation.stream.schema(),
                  relation.time_columns, source.describe(), {}};
  version.schema.pop_back();
  version.description.source = record::InputDescription::Source::reloaded_file;
  version.description.times.kind = TimeKind::calendar;
  query.output("rows", relation.stream);
  query.subscribe("rows", collect_into(version.rows));
  const auto on_reject = [&](const Reject& reject) {
    notify("skipped: " + reject.message());
    if (version.skipped++ == 0) version.first_skipped = reject.message();
  };
  feed_to_the_end(query.plan(), std::array{&source},
                  {.runtime = {.on_reject = on_reject}, .notify = notify, .before_waiting = [] {}});
  return version;
}

/// A file that is half written, or has lost a column, would end every row.
void ReloadedFile::check_layout(const FileSource& source) const {
  if (!first_.header) return;
  const std::vector<std::string> header = source.header().value_or(std::vector<std::string>());
  for (const std::string& field : *first_.header) {
    const auto is_field = [&](const std::string& name) { return same_name(name, field); };
    const bool matters = std::ranges::any_of(first_.schema, is_field, &Field::name) ||
                         std::ranges::any_of(first_.time_columns, is_field);
    if (matters && std::ranges::none_of(header, is_field)) {
      throw RunError(
          fmt::format("{}: {}", printable(declared_.place->text),
                      header.empty() ? "it is empty" : "it has lost column " + quote(field)));
    }
  }
}

sql::BoundInput ReloadedFile::add_to(Query& query) const {
  const InputOptions options = options_when_reloaded(declared_.place->text);
  return {declared_.name, {query.input(name(), first_.schema, options), first_.time_columns}};
}

void ReloadedFile::start(const Context& context, TakenRows taken, Time began) {
  context_ = &context;
  due_ = context.clock.uptime() + period_;
  schedule_.emplace(context.runtime->producer(name(), {.when_full = WhenFull::exceed}),
                    std::exchange(first_.rows, {}), std::move(taken), began);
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
  const Stamp before = stamp_of(*declared_.place);
  if (before.text == stamp_) return;
  Version version = read([](const std::string& /*said_at_first*/) {});
  // It is being written, so what was read may be half of it.
  if (stamp_of(*declared_.place).text != before.text) return;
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

void ReloadedFile::advance(Time now) {
  if (schedule_->is_full()) return;
  std::unique_lock lock(mutex_);
  std::optional<Listing> news = std::exchange(news_, std::nullopt);
  lock.unlock();
  news ? schedule_->replace(std::move(*news), now) : schedule_->advance(now);
  if (news) count_expired();
}

ReloadStatus ReloadedFile::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

}  // namespace whilst::serve
