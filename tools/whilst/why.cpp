#include "tools/whilst/why.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include "engine/text/wording.hpp"
#include "tools/ask/ask.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/report.hpp"

namespace whilst::cli {
namespace {

Question question_of(const CommandLine& line) {
  return {.output = read_argument("--output", line.output_name),
          .at = read_argument("--at", line.at),
          .where = line.where ? std::optional(SourceText{"--where", *line.where}) : std::nullopt,
          .limit = line.limit};
}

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
      ask(question_of(line), read_script(line), read_bindings(line), read_batch_setup(line), stats);
  print_answer(wants_json ? json_of(answers) : text_of(answers));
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
  Question question = question_of(line);
  question.row = given("row");
  return json_of(ask(question, script, bindings, setup, stats));
}

}  // namespace whilst::cli
