#include "tools/whilst/why.hpp"

#include <fmt/core.h>

#include <set>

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

why::Inquiry inquire(const CommandLine& line, const BatchJob& job, std::size_t output) {
  RecordLayout layout = job.formats()[output]->layout();
  why::Inquiry inquiry{job.plan().internals().roots[output]->as<OutputNode>(), 0};
  inquiry.limit = line.limit;
  if (line.where) inquiry.where = job.program().condition({"--where", *line.where}, layout.columns);
  if (layout.time_kind != TimeKind::timeless) {
    if (!line.at) throw QueryError("say which instant is meant, with --at TIME");
    const sql::Name given = *read_argument("--at", line.at);
    inquiry.at = read_instant(given, job, layout);
    if (inquiry.at == kAlways || inquiry.at == kForever) given.at.fail("no event is live then");
  }
  inquiry.write_time = [layout](Time time) {
    return layout.text_for_people(layout.times(std::vector{time}), 0);
  };
  return inquiry;
}

/// Of the named output, or of each that the condition makes sense of.
std::vector<why::Inquiry> inquiries_of(const CommandLine& line, const BatchJob& job) {
  std::vector<why::Inquiry> inquiries;
  std::vector<std::string> names;
  std::exception_ptr first_error;
  for (const OutputFormat* format : job.formats()) {
    names.push_back(format->name().text);
    if (line.output_name && !same_name(*line.output_name, names.back())) continue;
    try {
      inquiries.push_back(inquire(line, job, names.size() - 1));
    } catch (const QueryError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (!inquiries.empty()) return inquiries;
  if (first_error) std::rethrow_exception(first_error);
  throw QueryError(fmt::format("no output {}{}", quote(*line.output_name),
                               suggest(*line.output_name, names, "there is")));
}

}  // namespace

void ask_why(const CommandLine& line) {
  const SourceText script = read_script(line);
  BatchSetup setup = read_batch_setup(line);
  setup.plan.optimize = false;
  setup.names_views = true;
  setup.writes_results = false;
  BatchJob job(script, read_bindings(line), setup);
  const std::vector<why::Inquiry> inquiries = inquiries_of(line, job);

  Trace trace;
  for (const why::Inquiry& inquiry : inquiries) why::prepare(inquiry, trace);
  BatchOptions options;
  options.trace = &trace;
  const Stats stats = job.run(options);

  std::string text;
  for (const why::Inquiry& inquiry : inquiries) {
    if (!text.empty()) text += '\n';
    text += why::answer(inquiry, job.plan().internals(), trace);
  }
  print_answer(text);
  RejectReport().summarize(stats, true);
}

}  // namespace whilst::cli
