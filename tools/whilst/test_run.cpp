#include "tools/whilst/test_run.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include "adapters/connectors/file_inputs.hpp"
#include "adapters/formats/timeline/chart.hpp"
#include "adapters/job/host_input.hpp"
#include "engine/expr/node.hpp"
#include "engine/runtime/query_run.hpp"
#include "engine/text/wording.hpp"
#include "operators/why/why.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/differences.hpp"
#include "tools/whilst/test_tables.hpp"

namespace whilst::cli {
namespace {

using Kind = Difference::Kind;

constexpr std::size_t kMostShownOfTest = 10;

/// So that 0.3 is what 0.1 and 0.2 add up to.
std::string text_to_compare(const Value& value) {
  return value.type() == Type::real && !value.is_null() ? fmt::format("{:.12g}", value.real() + 0.0)
                                                        : value.to_sql();
}

/// The first instant at which only one side has the result.
Time instant_of(const Difference& difference) {
  if (difference.kind != Kind::moves) return difference.shown().start;
  const auto& [kind, old, now] = difference;
  return old->start != now->start ? std::min(old->start, now->start) : std::min(old->end, now->end);
}

/// Unless it lists that column, rows that differ only in their times and values are one series.
TestTable with_series(TestTable table) {
  if (table.header.empty() || table.column("series")) return table;
  for (TestTable::Row& row : table.rows) {
    std::map<std::string, std::string> labels;
    for (std::size_t i = 0; i < table.header.size(); ++i)
      labels[lower_case(table.header[i].text)] = row.cells[i].text.value_or("");
    for (const char* other : {"time", "start", "end", "value", "fields"}) labels.erase(other);
    std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
    row.cells.push_back({fmt::format("{}", labels), row.at});
  }
  table.header.push_back({"series", table.name.at});
  return table;
}

class TestRun {
 public:
  TestRun(const RuleTest& test, std::string file, const Extensions& extensions)
      : test_(test), file_(std::move(file)), job_(read_tested_script(), bindings_of(extensions)) {
    Job::Policy policy{.make_source = std::bind_front(&TestRun::make_source, this),
                       .make_sinks = &TestRun::make_sinks};
    for (const TestTable& table : test.expected) policy.shown.push_back(table.name);
    job_.bind(policy);
    job_.make_plan({{false}, true, true});
    clock_.emplace(job_.plan().time_kind(), test.begin);
  }

  std::vector<std::string> run() {
    std::vector<Entry> entries;
    for (const TestTable& table : test_.given) entries.push_back(entry_of(table));
    until_ = test_.until ? clock_->read(test_.until->text, test_.until->at) : latest_time(entries);
    play(std::move(entries));
    std::vector<std::string> failures;
    for (const TestTable& table : test_.expected) {
      if (std::string report = check(table); !report.empty()) failures.push_back(std::move(report));
    }
    return failures;
  }

 private:
  /// One side of a comparison, with only the columns that the test lists.
  struct Side {
    Batch events;
    std::vector<Result> results;
  };

  SourceText read_tested_script() const {
    const sql::Name& script = *test_.script;
    return script.at.blame([&] { return read_script_file(script.at.folder() / script.text); });
  }

  Bindings bindings_of(const Extensions& extensions) const {
    Bindings bindings;
    bindings.extensions = extensions;
    for (const auto& [name, value] : test_.constants) bindings.constants.push_back({name, value});
    return bindings;
  }

  /// An input that lists no columns has those of its file, whose rows are not used.
  std::shared_ptr<Source> make_source(sql::Declaration input) {
    const bool is_listed = input.settings.find("reload") != nullptr;
    const bool has_file =
        input.place && !is_address(input.place->text) && !is_pipe_place(input.place->text);
    InputOptions options{.advance = Advance::manual, .progress = Progress::shared, .source = file_};
    std::vector<sql::TimeColumn> time_columns;
    std::error_code unknown;
    if (has_file && (!input.columns || std::filesystem::exists(input.place->text, unknown))) {
      const auto file =
          open_file_input(input, {&job_.extensions(), [](const std::string& /*notice*/) {},
                                  job_.program().reads_file_names()});
      Query unused;
      time_columns = file->add_to(unused).relation.time_columns;
      input.columns = file->schema();
      options.time = file->options().time;
    } else {
      options.time = kind_of_time(input, has_file);
    }
    // A format may have columns of its own.
    const std::string format = lower_case(input.settings.text("format").value_or(""));
    if (format == "prometheus" || format == "otlp" || format == "influx")
      with_series_.insert(input.name.text);
    if (!format.empty()) std::ignore = InputFormat(input, {}, job_.extensions());
    if (!input.columns)
      input.name.at.fail("a test needs this input's columns, as in (host STRING)");
    for (Field& column : *input.columns)
      column.type = column.type == Type::null ? Type::string : column.type;
    if (is_listed) {
      options.time = TimeKind::calendar;
      listed_.insert(input.name.text);
    }
    if (options.time == TimeKind::timeless) options = {.time = TimeKind::timeless, .source = file_};
    return std::make_shared<HostSource>(std::move(input), options, time_columns);
  }

  TimeKind kind_of_time(sql::Declaration& input, bool has_file) const {
    if (input.settings.text("shape") == "table") return TimeKind::timeless;
    if (input.settings.text("unit") == "ticks") return TimeKind::ticks;
    const auto lacks_times = [&](const TestTable& table) {
      return same_name(table.name.text, input.name.text) && !table.header.empty() &&
             !has_times(table);
    };
    return has_file && std::ranges::any_of(test_.given, lacks_times) ? TimeKind::timeless
                                                                     : TimeKind::calendar;
  }

  static Job::Sinks make_sinks(const sql::BoundOutput& output,
                               std::span<const sql::BoundOutput> /*all*/) {
    return {
        std::make_shared<Sink>(output.declaration.name, output.relation.stream, OutputOptions())};
  }

  const PlannedQuery& plan() const { return job_.plan().internals(); }

  Entry entry_of(const TestTable& table) const {
    const std::size_t input =
        table.name.at.blame([&] { return plan().input_index(table.name.text); });
    const InputSpec& spec = *plan().specs[input];
    const bool is_listed = listed_.contains(spec.name);
    if (spec.is_table() && has_times(table))
      table.name.at.fail("this input is a table, so its rows have no times");
    if (!spec.is_table() && !is_listed && !table.header.empty() && !has_times(table))
      table.name.at.fail("this input's events need a column `time`, or `start` and `end`");
    return {events_in(with_series_.contains(spec.name) ? with_series(table) : table, spec.schema,
                      *clock_, is_listed ? clock_->begin() : kAlways),
            clock_->begin(), input};
  }

  Time latest_time(std::span<const Entry> entries) const {
    Time latest = clock_->begin();
    const auto see = [&](const EventBatch& events) {
      for (std::size_t i = 0; i < events.size(); ++i) {
        const bool has_end = events.ends[i] != kForever && events.ends[i] - 1 != events.starts[i];
        latest = std::max(latest, has_end ? events.ends[i] : events.starts[i]);
      }
    };
    for (const Entry& entry : entries) see(*entry.as<EventBatch>());
    for (const TestTable& table : test_.expected) {
      if (table.instant)
        latest = std::max(latest, clock_->read(table.instant->text, table.instant->at));
      see(events_in(table, output_of(table).schema(), *clock_, kAlways));
    }
    return latest;
  }

  void play(std::vector<Entry> entries) {
    for (const PlannedNode& planned : plan().nodes) trace_.wish_for(*planned.node, {});
    QueryRun run(plan(), {.internal = {.trace = &trace_}});
    run.take_and_work({Entry::Begin{false}, clock_->begin()});
    for (Entry& entry : entries) {
      if (records_in(entry.body) > 0) run.take_and_work(std::move(entry));
    }
    for (std::size_t i = 0; i < plan().inputs.size(); ++i) {
      const Entry::Body last =
          plan().specs[i]->is_table() ? Entry::Body(Entry::End()) : Entry::Cti{until_ + 1};
      run.take_and_work({last, until_ + 1, i});
    }
    run.take_and_work({Entry::Clock(), until_ + 1});
    trace_.finish();
  }

  const OutputNode& output_of(const TestTable& table) const {
    const auto is_it = [&](const NodePtr& root) {
      return root->as<OutputNode>() != nullptr &&
             same_name(root->as<OutputNode>()->name(), table.name.text);
    };
    return *(*std::ranges::find_if(plan().roots, is_it))->as<OutputNode>();
  }

  /// With an instant, or no times, only the values count.
  static Side side_of(const Batch& all, const TestTable& table, const Schema& columns, Time limit) {
    const auto values_of = [&](std::size_t row) {
      std::string text;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!table.header.empty() && !table.column(columns[i].name)) continue;
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", columns[i].name,
                            text_to_compare(all.columns[i].value(row)));
      }
      return printable(text);
    };
    return {all, results_before(all, limit, values_of)};
  }

  static std::vector<Result> as_compared(std::vector<Result> results, const TestTable& table,
                                         std::optional<Time> at) {
    if (at)
      std::erase_if(results,
                    [&](const Result& result) { return result.start > *at || result.end <= *at; });
    for (Result& result : results) {
      if (table.header.empty()) break;
      if (!table.column("time") && !table.column("start")) result.start = kAlways;
      if (!table.column("end")) result.end = result.start == kAlways ? kForever : result.start + 1;
    }
    return results;
  }

  std::string check(const TestTable& table) const {
    const OutputNode& output = output_of(table);
    const Tap& tap = trace_.of(*output.inputs()[0]);
    std::optional<Time> at;
    if (table.instant) at = clock_->read(table.instant->text, table.instant->at);
    if (at && *at >= tap.cti()) {
      table.instant->at.fail(fmt::format(
          "by the end of the test, {} is not yet final then; let more time pass with `until`",
          quote(output.name())));
    }
    if (!at && table.rows.empty() && !test_.until && tap.cti() < until_) {
      table.name.at.fail(
          "by the end of the test, a window is still open; let more time pass with `until`");
    }
    const EventBatch rows = events_in(table, output.schema(), *clock_, kAlways);
    const Side wanted =
        side_of({rows.starts, rows.ends, {}, {}, rows.columns}, table, output.schema(), kForever);
    // One that is known to end later is still open.
    const Side got = side_of(tap.events(), table, output.schema(), std::min(tap.cti(), until_) + 1);
    std::vector<Result> expected = wanted.results;
    for (Result& result : expected) result.end = result.end > until_ ? kForever : result.end;
    const std::vector<Difference> found = differences(as_compared(expected, table, std::nullopt),
                                                      as_compared(got.results, table, at));
    if (found.empty()) return {};

    std::string text = fmt::format("{}: {} is not as expected{}\n", table.name.at.position(),
                                   quote(output.name()), at ? " at " + clock_->write(*at) : "");
    for (const Difference& difference :
         std::span(found).first(std::min(found.size(), kMostShownOfTest)))
      text += line_of(difference, got);
    if (found.size() > kMostShownOfTest)
      text += fmt::format("  and {} more\n", found.size() - kMostShownOfTest);
    if (output.time_kind() != TimeKind::timeless) text += '\n' + draw(wanted, got, at);
    return text + '\n' + explain(output, table, found[0], found[0].now ? got : wanted, at);
  }

  std::string lifetime_of(const Result& result) const {
    if (result.start == kAlways)
      return result.end == kForever ? "" : " until " + clock_->write(result.end);
    if (result.end == kForever) return fmt::format(" from {} on", clock_->write(result.start));
    if (result.end - 1 == result.start) return " at " + clock_->write(result.start);
    return fmt::format(" during [{}, {})", clock_->write(result.start), clock_->write(result.end));
  }

  std::string line_of(const Difference& difference, const Side& got) const {
    const std::string values =
        difference.shown().values.empty() ? "a row" : difference.shown().values;
    if (!difference.now)
      return fmt::format("  missing:    {}{}\n", values, lifetime_of(*difference.old));
    const std::string real =
        lifetime_of(*std::ranges::find(got.results, difference.now->row, &Result::row));
    if (!difference.old) return fmt::format("  unexpected: {}{}\n", values, real);
    return fmt::format("  moved:      {}{}, and not{}\n", values, real,
                       lifetime_of(*difference.old));
  }

  std::string draw(const Side& wanted, const Side& got, std::optional<Time> at) const {
    Chart chart(80);
    for (const auto& [name, side] : {std::pair("expected", &wanted), {"got", &got}}) {
      Chart::Lane& lane = chart.add_lane(name, {{}, clock_->kind()});
      for (const Result& result : side->results) {
        const bool is_at_instant = at && side == &wanted && result.start == kAlways;
        lane.rows[result.values].push_back(is_at_instant ? Chart::Bar{*at, *at + 1}
                                                         : Chart::Bar{result.start, result.end});
      }
    }
    chart.finish_lane();
    return chart.finish_lane();
  }

  std::string explain(const OutputNode& output, const TestTable& table,
                      const Difference& difference, const Side& side,
                      std::optional<Time> at) const {
    const std::size_t row = difference.shown().row;
    std::vector<Expr> terms;
    for (std::size_t i = 0; i < output.schema().size(); ++i) {
      const Field& field = output.schema()[i];
      const Value value = side.events.columns[i].value(row);
      if ((!table.header.empty() && !table.column(field.name)) || field.type == Type::json)
        continue;
      terms.push_back(value.is_null() ? call("IS NULL", {column_ref(i, field.type)})
                                      : column_ref(i, field.type) == Expr(value));
    }
    Time instant = at.value_or(instant_of(difference));
    if (instant == kAlways)
      instant = difference.now ? std::max(side.events.starts[row], clock_->begin()) : until_;
    const bool is_view = std::ranges::none_of(
        job_.program().declared_outputs(),
        [&](const sql::Declaration& declared) { return declared.name.text == output.name(); });
    return why::answer({&output, instant, conjunction(terms), kMostShownOfTest,
                        std::bind_front(&TestClock::write, &*clock_), is_view ? "View" : "Output"},
                       plan(), trace_)
        .text;
  }

  const RuleTest& test_;
  std::string file_;
  Job job_;
  /// The inputs whose rows are live from the beginning, as those of a reloaded file are.
  std::set<std::string> listed_;
  /// Those whose format makes the column `series`.
  std::set<std::string> with_series_;
  std::optional<TestClock> clock_;
  Time until_ = 0;
  Trace trace_;
};

}  // namespace

std::vector<std::string> run_rule_test(const RuleTest& test, const std::string& file,
                                       const Extensions& extensions) {
  return TestRun(test, file, extensions).run();
}

}  // namespace whilst::cli
