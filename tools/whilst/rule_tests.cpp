#include "tools/whilst/rule_tests.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "engine/text/wording.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/report.hpp"
#include "tools/whilst/test_run.hpp"

namespace whilst::cli {
namespace {

struct Verdict {
  enum class Kind : std::uint8_t { passed, failed, wrong };

  std::string name;
  Kind kind = Kind::passed;
  std::string report{};
  std::chrono::duration<double> time{};
};

struct Suite {
  std::string file;
  std::vector<Verdict> verdicts{};

  std::size_t count(Verdict::Kind kind) const {
    return static_cast<std::size_t>(std::ranges::count(verdicts, kind, &Verdict::kind));
  }
};

std::string with_each_line(std::string_view text,
                           const std::function<std::string(std::string_view)>& change) {
  std::string changed;
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const auto line : std::views::split(text, '\n'))
    changed += change({line.begin(), line.end()}) + '\n';
  return changed;
}

Verdict judge(const RuleTest& test, const std::string& file, const Extensions& extensions) {
  const auto began = std::chrono::steady_clock::now();
  Verdict verdict{test.name.text};
  try {
    verdict.report = fmt::to_string(fmt::join(run_rule_test(test, file, extensions), "\n"));
    if (!verdict.report.empty()) verdict.kind = Verdict::Kind::failed;
  } catch (const Error& error) {
    verdict = {test.name.text, Verdict::Kind::wrong, error.what()};
  }
  verdict.time = std::chrono::steady_clock::now() - began;
  return verdict;
}

void print_verdict(const std::string& file, const Verdict& verdict) {
  const auto indent = [](std::string_view line) {
    return line.empty() ? "" : "    " + std::string(line);
  };
  print_answer(
      fmt::format("{:<6}{}: {}\n{}",
                  std::array{"ok", "FAIL", "ERROR"}.at(static_cast<std::size_t>(verdict.kind)),
                  printable(file), printable(verdict.name),
                  verdict.report.empty() ? "" : with_each_line(verdict.report, indent)));
}

Suite run_suite(const std::string& file, const Extensions& extensions) {
  Suite suite{file};
  std::vector<RuleTest> tests;
  try {
    tests = parse_tests(read_script_file(file));
  } catch (const QueryError& error) {
    print_verdict(
        file, suite.verdicts.emplace_back(Verdict{"the file", Verdict::Kind::wrong, error.what()}));
  }
  for (const RuleTest& test : tests)
    print_verdict(file, suite.verdicts.emplace_back(judge(test, file, extensions)));
  return suite;
}

/// For one line.
std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    const bool is_markup = std::string_view("<>&\"").find(c) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string junit_of(const Suite& suite) {
  std::string xml =
      fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n",
                  xml_text(suite.file), suite.verdicts.size(), suite.count(Verdict::Kind::failed),
                  suite.count(Verdict::Kind::wrong));
  for (const auto& [name, kind, report, time] : suite.verdicts) {
    xml += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")",
                       xml_text(suite.file), xml_text(name), time.count());
    xml += kind == Verdict::Kind::passed
               ? "/>\n"
               : fmt::format(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n",
                             kind == Verdict::Kind::failed ? "failure" : "error",
                             xml_text(std::string_view(report).substr(0, report.find('\n'))),
                             with_each_line(report, xml_text));
  }
  return xml + "  </testsuite>\n";
}

void write_junit(const std::string& place, std::span<const Suite> suites) {
  OutputFile out(place);
  append(out.text(), "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
  for (const Suite& suite : suites) append(out.text(), junit_of(suite));
  append(out.text(), "</testsuites>\n");
  out.close();
  out.commit();
}

}  // namespace

bool run_rule_tests(const CommandLine& line) {
  const Extensions extensions = read_bindings(line).extensions;
  for (const std::string& file : line.files) {
    if (line.junit && same_place(*line.junit, file))
      throw QueryError("--junit would write over " + printable(file));
  }
  std::vector<Suite> suites;
  std::array<std::size_t, 3> counts{};
  for (const std::string& file : line.files) {
    for (const Verdict& verdict : suites.emplace_back(run_suite(file, extensions)).verdicts)
      ++counts.at(static_cast<std::size_t>(verdict.kind));
  }
  const auto [passed, failed, wrong] = counts;
  print_answer(fmt::format("{} passed, {} failed\n", passed, failed));
  if (line.junit) write_junit(*line.junit, suites);
  if (wrong > 0) throw QueryError(count_of(wrong, "test") + " could not be run");
  return failed == 0;
}

}  // namespace whilst::cli
