#include "tools/ask/ask.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "engine/expr/functions.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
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
  Asker(const Question& question, SourceText script, Bindings bindings, BatchSetup setup)
      : question_(question),
        script_(std::move(script)),
        bindings_(std::move(bindings)),
        setup_(std::move(setup)) {
    setup_.plan.optimize = false;
    setup_.names_views = true;
    setup_.writes_results = false;
    if (question.output) setup_.shown = {*question.output};
  }

  std::vector<why::Answer> ask(Stats& stats) {
    if (is_about_now() && setup_.recording) find_ends();
    BatchJob job(script_, bindings_, setup_);
    const std::vector<why::Inquiry> inquiries = inquiries_of(job);
    Trace trace;
    for (const why::Inquiry& inquiry : inquiries) why::prepare(inquiry, trace);
    stats = job.run({.trace = &trace, .entries = &entries_});
    std::vector<why::Answer> answers;
    for (const why::Inquiry& inquiry : inquiries)
      answers.push_back(why::answer(inquiry, job.plan().internals(), trace));
    return answers;
  }

 private:
  bool is_about_now() const { return question_.at && same_name(trim(question_.at->text), "now"); }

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

  why::Inquiry inquire(const BatchJob& job, std::size_t output) const {
    RecordLayout layout = job.formats()[output]->layout();
    why::Inquiry inquiry{job.plan().internals().roots[output]->as<OutputNode>(), 0};
    inquiry.limit = question_.limit;
    if (output >= job.program().declared_outputs().size()) inquiry.noun = "View";
    if (question_.row) inquiry.where = condition_for(*question_.row, layout.columns);
    if (question_.where) inquiry.where = job.program().condition(*question_.where, layout.columns);
    if (layout.time_kind != TimeKind::timeless) {
      if (!question_.at) throw QueryError("say which instant is meant, with --at TIME");
      const sql::Name& given = *question_.at;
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
  std::vector<why::Inquiry> inquiries_of(const BatchJob& job) const {
    std::vector<why::Inquiry> inquiries;
    std::exception_ptr first_error;
    for (std::size_t i = 0; i < job.formats().size(); ++i) {
      if (question_.output && !same_name(question_.output->text, job.formats()[i]->name().text))
        continue;
      try {
        inquiries.push_back(inquire(job, i));
      } catch (const QueryError&) {
        if (!first_error) first_error = std::current_exception();
      }
    }
    if (inquiries.empty()) std::rethrow_exception(first_error);
    return inquiries;
  }

  const Question& question_;
  SourceText script_;
  Bindings bindings_;
  BatchSetup setup_;
  /// So that both runs stop at the same place in a recording that is growing.
  std::uint64_t entries_ = UINT64_MAX;
  std::map<std::string, Time> ctis_;
};

}  // namespace

std::vector<why::Answer> ask(const Question& question, SourceText script, Bindings bindings,
                             BatchSetup setup, Stats& stats) {
  return Asker(question, std::move(script), std::move(bindings), std::move(setup)).ask(stats);
}

std::string text_of(std::span<const why::Answer> answers) {
  std::string text;
  for (const why::Answer& answer : answers) text += (text.empty() ? "" : "\n") + answer.text;
  return text;
}

}  // namespace whilst
