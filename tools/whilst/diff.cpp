#include "tools/whilst/diff.hpp"

#include <fmt/core.h>

#include "engine/plan/output_node.hpp"
#include "engine/text/wording.hpp"
#include "engine/vector/kernels.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/diff_outputs.hpp"
#include "tools/whilst/report.hpp"

namespace whilst::cli {
namespace {

/// All that an output has given.
struct Given {
  std::string name;
  RecordLayout layout;
  Batch events{};
  Time cti = kForever;
};

/// A constant that only one of the scripts declares is set for that one.
std::array<Bindings, 2> bindings_for(const std::array<SourceText, 2>& scripts,
                                     const Bindings& given) {
  std::array both = {given, given};
  const sql::Program old(scripts[0], {}, given.extensions);
  const sql::Program next(scripts[1], {}, given.extensions);
  const auto keep_own = [](Bindings& bindings, const sql::Program& own, const sql::Program& other) {
    std::erase_if(bindings.constants, [&](const sql::Override& constant) {
      return !own.declares(constant.name.text) && other.declares(constant.name.text);
    });
  };
  keep_own(both[0], old, next);
  keep_own(both[1], next, old);
  return both;
}

std::vector<Given> run_script(const SourceText& script, const Bindings& bindings,
                              const CommandLine& line, std::uint64_t& entries) {
  BatchSetup setup = read_batch_setup(line);
  setup.names_views = setup.writes_results = false;
  if (line.output_name) setup.shown = {*read_argument("--output", line.output_name)};
  for (const Bindings::Place& input : bindings.inputs) {
    if (is_pipe_place(input.place.text))
      input.place.at.fail("each script reads the input, so it must be a file");
  }
  BatchJob job(script, bindings, setup);
  const Roots& roots = job.plan().internals().roots;
  const auto is_wanted = [&](std::size_t output) {
    return !line.output_name || same_name(*line.output_name, job.formats()[output]->name().text);
  };
  Trace trace;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (is_wanted(i)) trace.wish_for(*roots[i]->inputs()[0], {});
  }
  const Stats stats = job.run({.trace = &trace, .entries = &entries});
  RejectReport().summarize(stats, true);
  std::vector<Given> outputs;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (!is_wanted(i)) continue;
    const Tap& tap = trace.of(*roots[i]->inputs()[0]);
    outputs.push_back(
        {job.formats()[i]->name().text, job.formats()[i]->layout(), tap.events(), tap.cti()});
    if (outputs.back().layout.shape == Shape::point && !tap.events().empty())
      outputs.back().events.ends = kernels::later_by(tap.events().starts, 1).share();
  }
  return outputs;
}

/// One that only a script has is compared with nothing.
Given nothing_like(const Given& other) { return {other.name, other.layout}; }

Schema common_columns(const Schema& old, const Schema& next, std::vector<std::string>& remarks) {
  Schema common;
  for (const Field& field : next) {
    if (std::ranges::count(old, field) > 0) {
      common.push_back(field);
    } else {
      remarks.push_back(
          fmt::format("it gains the column {} {}", quote(field.name), type_name(field.type)));
    }
  }
  for (const Field& field : old) {
    if (std::ranges::count(next, field) == 0)
      remarks.push_back(
          fmt::format("it loses the column {} {}", quote(field.name), type_name(field.type)));
  }
  return common;
}

std::vector<Result> results_of(const Batch& events, const Schema& columns, Time limit) {
  return results_before(events, limit, [&](std::size_t row) {
    std::string text;
    for (std::size_t i = 0; i < columns.size(); ++i)
      text += fmt::format("{}{} = {}", i > 0 ? ", " : "", columns[i].name,
                          events.columns[i].value(row).to_sql());
    return text;
  });
}

OutputDiff compare(const Given& old, const Given& next, std::vector<std::string> remarks = {}) {
  OutputDiff diff{.name = next.name, .layout = next.layout, .remarks = std::move(remarks)};
  const Schema columns = common_columns(old.layout.columns, next.layout.columns, diff.remarks);
  diff.layout.columns = columns;
  diff.layout.time_kind = std::max(old.layout.time_kind, next.layout.time_kind);
  const auto with_common_columns = [&](const Given& side) {
    return side.events.with_columns(
        rearrange(side.events.columns, side.layout.columns, columns, side.events.size()));
  };
  diff.old_events = with_common_columns(old);
  diff.new_events = with_common_columns(next);
  // At the end of a recording, only what both have settled can be compared.
  const Time least = std::min(old.cti, next.cti);
  const Time limit = least == kAlways ? kForever : least;
  diff.old_results = results_of(diff.old_events, columns, limit);
  diff.new_results = results_of(diff.new_events, columns, limit);
  diff.found = differences(diff.old_results, diff.new_results);
  return diff;
}

std::vector<OutputDiff> compare_all(const std::vector<Given>& old, const std::vector<Given>& next) {
  const auto namesake = [](const Given& output, const std::vector<Given>& others) {
    return std::ranges::find_if(
        others, [&](const Given& other) { return same_name(other.name, output.name); });
  };
  std::vector<OutputDiff> diffs;
  for (const Given& output : next) {
    const auto before = namesake(output, old);
    diffs.push_back(before != old.end()
                        ? compare(*before, output)
                        : compare(nothing_like(output), output, {"only the new script has it"}));
  }
  for (const Given& output : old) {
    if (namesake(output, next) == next.end())
      diffs.push_back(compare(output, nothing_like(output), {"only the old script has it"}));
  }
  return diffs;
}

}  // namespace

bool compare_scripts(const CommandLine& line) {
  const bool wants_rows =
      *flag_as_setting("--format", line.answer_format)
           .choice<bool>(
               "--format",
               {{"text", false}, {"jsonl", true}, {"csv", true}, {"tsv", true}, {"table", true}});
  const std::array scripts = {read_script_file(line.files[0]), read_script_file(line.files[1])};
  const std::array<Bindings, 2> bindings = bindings_for(scripts, read_bindings(line));
  // So that both stop at the same place in a recording that is growing.
  std::uint64_t entries = UINT64_MAX;
  const std::vector<Given> old = run_script(scripts[0], bindings[0], line, entries);
  const std::vector<OutputDiff> diffs =
      compare_all(old, run_script(scripts[1], bindings[1], line, entries));
  if (wants_rows || line.timeline)
    write_differences(diffs, wants_rows ? std::optional(line.answer_format) : std::nullopt, line);
  if (!wants_rows) print_answer(summary_of(diffs, line.limit));
  for (const OutputDiff& diff : diffs) {
    if (!wants_rows) break;
    for (const std::string& remark : diff.remarks)
      say(fmt::format("output {}: {}", quote(diff.name), remark));
  }
  return std::ranges::all_of(
      diffs, [](const OutputDiff& diff) { return diff.found.empty() && diff.remarks.empty(); });
}

}  // namespace whilst::cli
