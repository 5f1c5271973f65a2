#include "tools/whilst/why.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "engine/expr/functions.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"
#include "operators/why/why.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/report.hpp"

namespace whilst::cli {
namespace {

/// The nanoseconds in one of the inputs' numeric times, if they agree.
std::optional<std::int64_t> unit_of_inputs(const BatchJob& job) {
  std::set<std::int64_t> units;
  for (sql::Declaration input : job.inputs()) {
    if (const auto unit = parse_unit(input.settings.text("unit").value_or(""))) units.insert(*unit);
  }
  return units.size() == 1 ? std::optional(*units.begin()) : std::nullopt;
}

/// Reads `--at`, and makes the layout write times in the way that it is written.
Time read_instant(const sql::Name& given, const BatchJob& job, RecordLayout& layout) {
  const std::string_view text = trim(given.text);
  if (layout.time_kind != TimeKind::calendar) {
    if (const std::optional<std::int64_t> ticks = parse_integer(text)) return *ticks;
    given.at.fail("this query counts ticks, so a time is a whole number");
  }
  if (parse_real(text)) {
    const std::optional<std::int64_t> unit =
        layout.time_unit ? layout.time_unit : unit_of_inputs(job);
    const Parsed time = parse_scaled(text, unit.value_or(1));
    if (!unit)
      given.at.fail(
          "a number needs a unit here: add --time-format s, ms, us or ns, or write a time such as "
          "2026-01-31T10:00:00Z");
    // Minutes, hours and days have no exact decimals.
    layout.time_unit = *unit <= kSecond ? unit : std::nullopt;
    if (time.has_value()) return time.value;
  }
  const auto [time, has_offset] = parse_iso_time(text);
  if (!time.has_value())
    given.at.fail(
        "expected a time from 1678 to 2261, such as 2026-01-31T10:00:00Z or '2026-01-31 10:00'");
  layout.time_unit.reset();
  return layout.zone && !has_offset ? clamp_time(layout.zone->from_clock(time.value).first)
                                    : time.value;
}

/// The row's values are texts or null. One that its column's type cannot read is left out.
Expr condition_for(const std::string& row, const Schema& columns) {
  const auto values = nlohmann::json::parse(row, nullptr, false);
  if (!values.is_object()) throw QueryError("`row` is a JSON object with the values of a result");
  std::vector<Expr> terms;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto given = values.find(columns[i].name);
    if (given == values.end() || columns[i].type == Type::json) continue;
    const Expr column = column_ref(i, columns[i].type);
    const Value value = parse_value(given->is_string() ? given->get<std::string>() : given->dump(),
                                    columns[i].type);
    if (given->is_null()) {
      terms.push_back(call("IS NULL", {column}));
    } else if (!value.is_null()) {
      terms.push_back(column == Expr(value));
    }
  }
  return conjunction(terms);
}

/// Asks about one script. It runs that once, or twice to find out when `now` is.
class Asker {
 public:
  Asker(const CommandLine& line, SourceText script, Bindings bindings, BatchSetup setup)
      : line_(line),
        script_(std::move(script)),
        bindings_(std::move(bindings)),
        setup_(std::move(setup)) {
    setup_.plan.optimize = false;
    setup_.names_views = true;
    setup_.writes_results = false;
    if (line.output_name) setup_.shown = {*read_argument("--output", line.output_name)};
  }

  std::vector<why::Answer> ask(const std::optional<std::string>& row, Stats& stats) {
    if (is_about_now() && setup_.recording) find_ends();
    BatchJob job(script_, bindings_, setup_);
    const std::vector<why::Inquiry> inquiries = inquiries_of(job, row);
    Trace trace;
    for (const why::Inquiry& inquiry : inquiries) why::prepare(inquiry, trace);
    stats = job.run({.trace = &trace, .entries = &entries_});
    std::vector<why::Answer> answers;
    for (const why::Inquiry& inquiry : inquiries)
      answers.push_back(why::answer(inquiry, job.plan().internals(), trace));
    return answers;
  }

 private:
  bool is_about_now() const { return line_.at && same_name(trim(*line_.at), "now"); }

  void find_ends() {
    BatchSetup quiet = setup_;
    quiet.observer.notify = [](const std::string& /*said_by_the_second_run*/) {};
    for (const OutputStats& output :
         BatchJob(script_, bindings_, quiet).run({.entries = &entries_}).outputs)
      ctis_[output.name] = output.cti;
  }

  /// In a recording, the last instant for which the output is final. Otherwise it is by the clock.
  Time now_of(const OutputFormat& output) const {
    const Time cti = ctis_.contains(output.name().text) ? ctis_.at(output.name().text) : kForever;
    if (cti != kForever && cti != kAlways) return cti - 1;
    if (output.layout().time_kind != TimeKind::calendar)
      throw QueryError("this query counts ticks, and has no CTI to say when `now` is");
    return to_time(now());
  }

  why::Inquiry inquire(const BatchJob& job, std::size_t output,
                       const std::optional<std::string>& row) const {
    RecordLayout layout = job.formats()[output]->layout();
    why::Inquiry inquiry{job.plan().internals().roots[output]->as<OutputNode>(), 0};
    inquiry.limit = line_.limit;
    if (output >= job.program().declared_outputs().size()) inquiry.noun = "View";
    if (row) inquiry.where = condition_for(*row, layout.columns);
    if (line_.where)
      inquiry.where = job.program().condition({"--where", *line_.where}, layout.columns);
    if (layout.time_kind != TimeKind::timeless) {
      if (!line_.at) throw QueryError("say which instant is meant, with --at TIME");
      const sql::Name given = *read_argument("--at", line_.at);
      inquiry.at =
          is_about_now() ? now_of(*job.formats()[output]) : read_instant(given, job, layout);
      if (inquiry.at == kAlways || inquiry.at == kForever) given.at.fail("no event is live then");
    }
    inquiry.write_time = [layout](Time time) {
      return layout.text_for_people(layout.times(std::vector{time}), 0);
    };
    return inquiry;
  }

  /// Of the named output, or of each that the condition makes sense of.
  std::vector<why::Inquiry> inquiries_of(const BatchJob& job,
                                         const std::optional<std::string>& row) const {
    std::vector<why::Inquiry> inquiries;
    std::exception_ptr first_error;
    for (std::size_t i = 0; i < job.formats().size(); ++i) {
      if (line_.output_name && !same_name(*line_.output_name, job.formats()[i]->name().text))
        continue;
      try {
        inquiries.push_back(inquire(job, i, row));
      } catch (const QueryError&) {
        if (!first_error) first_error = std::current_exception();
      }
    }
    if (inquiries.empty()) std::rethrow_exception(first_error);
    return inquiries;
  }

  const CommandLine& line_;
  SourceText script_;
  Bindings bindings_;
  BatchSetup setup_;
  /// So that both runs stop at the same place in a recording that is growing.
  std::uint64_t entries_ = UINT64_MAX;
  std::map<std::string, Time> ctis_;
};

std::string json_of(std::span<const why::Answer> answers) {
  std::vector<std::string_view> objects;
  for (const why::Answer& answer : answers) objects.push_back(answer.json);
  return fmt::format("{{\"answers\":[{}]}}\n", fmt::join(objects, ","));
}

}  // namespace

void ask_why(const CommandLine& line) {
  const bool wants_json = *flag_as_setting("--format", line.answer_format)
                               .choice<bool>("--format", {{"text", false}, {"json", true}});
  Stats stats;
  const std::vector<why::Answer> answers =
      Asker(line, read_script(line), read_bindings(line), read_batch_setup(line)).ask({}, stats);
  std::string text;
  for (const why::Answer& answer : answers) text += (text.empty() ? "" : "\n") + answer.text;
  print_answer(wants_json ? json_of(answers) : text);
  RejectReport().summarize(stats, true);
}

std::string answer_why(const CommandLine& server, const SourceText& script,
                       const Bindings& bindings,
                       const std::map<std::string, std::string>& parameters,
                       const std::function<void()>& check) {
  const std::vector<std::string> known = {"output", "view", "at", "where", "row", "limit"};
  const auto given = [&](const char* name) {
    return parameters.contains(name) ? std::optional(parameters.at(name)) : std::nullopt;
  };
  for (const auto& [name, value] : parameters) {
    if (std::ranges::count(known, name) == 0)
      throw QueryError(
          fmt::format("no parameter {}{}", quote(name), suggest(name, known, "there is")));
  }
  CommandLine line;
  line.output_name = given("output") ? given("output") : given("view");
  line.at = given("at").value_or("now");
  line.where = given("where");
  line.limit = std::max<std::size_t>(
      flag_as_setting("limit", given("limit")).count("limit").value_or(line.limit), 1);
  const BatchSetup setup{.observer = {[](const std::string& /*notice*/) {},
                                      [&](const ReadProgress& /*progress*/) { check(); }},
                         .recording = server.record,
                         .memory_limit = read_memory_limit(server),
                         .threads = 1};
  Stats stats;
  return json_of(Asker(line, script, bindings, setup).ask(given("row"), stats));
}

}  // namespace whilst::cli
