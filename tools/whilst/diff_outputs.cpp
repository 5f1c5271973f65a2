#include "tools/whilst/diff_outputs.hpp"

#include <fmt/core.h>

#include "engine/runtime/query_run.hpp"
#include "engine/text/wording.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/report.hpp"

namespace whilst::cli {
namespace {

using Kind = Difference::Kind;

constexpr std::array<std::string_view, 3> kChangeNames = {"appears", "vanishes", "moves"};

std::string lifetime_text(const Result& result, const RecordLayout& layout) {
  const auto text = [&](Time time) {
    return time == kAlways ? "always" : layout.text_for_people(layout.times(std::vector{time}), 0);
  };
  if (result.end == kForever)
    return result.start == kAlways ? "" : fmt::format(" from {} on", text(result.start));
  if (result.end - 1 == result.start) return " at " + text(result.start);
  return fmt::format(" during [{}, {})", text(result.start), text(result.end));
}

std::string line_of(const Difference& difference, const RecordLayout& layout) {
  const Result& shown = difference.shown();
  return fmt::format(
      "  {} {}{}{}\n", "+-~"[static_cast<std::size_t>(difference.kind)],
      shown.values.empty() ? "a row" : printable(cut_short(shown.values)),
      lifetime_text(shown, layout),
      difference.kind == Kind::moves ? ", was" + lifetime_text(*difference.old, layout) : "");
}

std::string headline_of(const OutputDiff& diff) {
  const auto count = [&](Kind kind) {
    return static_cast<std::size_t>(std::ranges::count(diff.found, kind, &Difference::kind));
  };
  const std::size_t same = diff.new_results.size() - count(Kind::appears) - count(Kind::moves);
  if (diff.found.empty())
    return fmt::format("output {}: {}, all the same\n", quote(diff.name), count_of(same, "result"));
  return fmt::format("output {}: {} would appear, {} vanish and {} move; {} the same\n",
                     quote(diff.name), count(Kind::appears), count(Kind::vanishes),
                     count(Kind::moves), same);
}

/// The results, with the lifetimes by which they were compared.
EventBatch events_of(std::span<const Result> results, const Batch& all) {
  Buffer<RowIndex> rows;
  Buffer<Time> ends;
  for (const Result& result : results) {
    rows.push_back(static_cast<RowIndex>(result.row));
    ends.push_back(result.end);
  }
  const Batch some = all.gather(rows);
  return {some.starts, ends.share(), some.columns};
}

Schema schema_of_changes(const RecordLayout& layout) {
  Schema schema = {{"$change", Type::string}};
  const Type time = layout.time_kind == TimeKind::calendar ? Type::timestamp : Type::integer;
  if (layout.time_kind != TimeKind::timeless)
    schema.insert(schema.end(), {{"$old_start", time}, {"$old_end", time}});
  schema.insert(schema.end(), layout.columns.begin(), layout.columns.end());
  return schema;
}

EventBatch events_of_changes(const OutputDiff& diff) {
  const Schema schema = schema_of_changes(diff.layout);
  EventBuilder events(schema);
  for (const Difference& difference : diff.found) {
    const Result& shown = difference.shown();
    auto column = events.columns().begin();
    (column++)->add_string(kChangeNames.at(static_cast<std::size_t>(difference.kind)));
    for (const auto time : {&Result::start, &Result::end}) {
      if (diff.layout.time_kind == TimeKind::timeless) break;
      const Time old = difference.old ? (*difference.old).*time : kForever;
      old == kAlways || old == kForever ? (column++)->add_null() : (column++)->add_integer(old);
    }
    for (const Column& values : (difference.now ? diff.new_events : diff.old_events).columns)
      (column++)->add(values.value(shown.row));
    events.add(EventKind::interval, shown.start, shown.end);
  }
  return events.take();
}

/// A query with nothing to compute, so that the differences are written and drawn as any results
/// are.
class Showing {
 public:
  explicit Showing(const CommandLine& line)
      : line_(line), files_({OutputFile::Mode::replace, Shape::interval, &none_}) {}

  void add(const OutputDiff& diff) {
    const auto add_input = [&](const std::string& name, const Schema& schema, EventBatch events) {
      events_.push_back(std::move(events));
      return query_.input(name, schema, {.time = diff.layout.time_kind});
    };
    if (line_.timeline) {
      sides_.emplace_back(diff.name + ", old",
                          add_input(diff.name + ", old", diff.layout.columns,
                                    events_of(diff.old_results, diff.old_events)));
      sides_.emplace_back(diff.name + ", new",
                          add_input(diff.name + ", new", diff.layout.columns,
                                    events_of(diff.new_results, diff.new_events)));
    }
    const Stream<> changes =
        add_input(diff.name, schema_of_changes(diff.layout), events_of_changes(diff));
    const Location at = Location::of_argument("diff", diff.name);
    outputs_.push_back(
        {{{diff.name, at}}, {changes, {}, false, std::vector(changes.schema().size(), at)}});
  }

  void write(const std::optional<std::string>& format) {
    for (const auto& [name, stream] : sides_) query_.output(name, stream);
    for (sql::BoundOutput& output : outputs_) {
      const sql::Name& name = output.declaration.name;
      query_.output(name.text, output.relation.stream);
      if (!format) continue;
      output.declaration.settings.add({"format", *format, name.at, name.at});
      query_.subscribe(name.text, files_.add(output, outputs_)->subscriber());
    }
    files_.open(std::nullopt);
    const Plan plan = query_.plan();
    Trace trace;
    if (line_.timeline) wish_for_timeline(plan.internals(), trace);
    QueryRun run(plan.internals(), {.internal = {.trace = &trace}});
    for (std::size_t i = 0; i < events_.size(); ++i) {
      if (events_[i].size() > 0) run.take_and_work({.body = events_[i], .input = i});
      run.take_and_work({.body = Entry::End(), .input = i});
    }
    trace.finish();
    files_.commit();
    if (line_.timeline) draw(plan, trace);
  }

 private:
  void draw(const Plan& plan, const Trace& trace) const {
    const SkippedRows skipped;
    OutputFile page(*line_.timeline);
    const std::string title = fmt::format("{} and {}", line_.files[0], line_.files[1]);
    append(page.text(),
           timeline_page(plan.internals(), trace, {title, std::nullopt, say, skipped, false}));
    page.close();
    page.commit();
  }

  const CommandLine& line_;
  Extensions none_;
  Query query_;
  /// By the query's inputs.
  std::vector<EventBatch> events_;
  sql::NamedStreams sides_;
  std::vector<sql::BoundOutput> outputs_;
  FileOutputs files_;
};

}  // namespace

std::string summary_of(std::span<const OutputDiff> outputs, std::size_t limit) {
  std::string text;
  for (const OutputDiff& diff : outputs) {
    text += headline_of(diff);
    for (const std::string& remark : diff.remarks) text += fmt::format("  {}\n", remark);
    for (const Difference& difference :
         std::span(diff.found).first(std::min(limit, diff.found.size())))
      text += line_of(difference, diff.layout);
    if (diff.found.size() > limit)
      text += fmt::format("  and {} more\n", diff.found.size() - limit);
  }
  return text;
}

void write_differences(std::span<const OutputDiff> outputs,
                       const std::optional<std::string>& format, const CommandLine& line) {
  for (const std::string& script : line.files) {
    if (line.timeline && same_place(*line.timeline, script))
      throw QueryError("--timeline would write over " + printable(script));
  }
  const auto has_other_columns = [&](const OutputDiff& diff) {
    return diff.layout.columns != outputs[0].layout.columns;
  };
  if ((format == "csv" || format == "tsv") && std::ranges::any_of(outputs, has_other_columns))
    throw QueryError(
        "the outputs have different columns; choose one with --output, or use --format jsonl");
  Showing showing(line);
  for (const OutputDiff& diff : outputs) showing.add(diff);
  showing.write(format);
}

}  // namespace whilst::cli
