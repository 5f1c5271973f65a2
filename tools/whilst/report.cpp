#include "tools/whilst/report.hpp"

#include <fmt/format.h>

#include <iostream>
#include <vector>

#include "adapters/formats/reject_line.hpp"
#include "adapters/io/output_file.hpp"
#include "engine/text/wording.hpp"
#include "tools/whilst/progress_bar.hpp"

namespace whilst::cli {
namespace {

/// Only the counts that are not zero.
std::vector<std::string> losses(const InputStats& input) {
  std::vector<std::string> parts;
  const auto add = [&](std::uint64_t count, std::string_view noun, std::string_view fate) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count_of(count, noun), fate));
  };
  add(input.late, "late event", "dropped");
  add(input.adjusted, "late event", "adjusted");
  add(input.bad, "bad record", "skipped");
  add(input.empty, "empty interval", "dropped");
  return parts;
}

}  // namespace

void say(std::string_view message) {
  hide_progress();
  std::cerr << fmt::format("whilst: {}\n", message);
}

void print_answer(std::string_view text) {
  OutputFile out{std::string(kStandardPlace)};
  hide_progress();
  out.text().append(text);
  out.close();
}

std::string with_advice(const RejectError& error) {
  const Reject& reject = error.reject();
  const std::string input = reject.input.empty() ? "INPUT" : printable(reject.input);
  std::string advice =
      fmt::format("To skip and count bad records, add --with {}.on_error=skip", input);
  if (reject.kind != Reject::Kind::bad) {
    advice = fmt::format("To go on, add --with {0}.late=drop or {0}.late=adjust", input);
  }
  for (const char* option :
       {"format", "unit", "null", "delay", "encoding", "time_format", "decimal_mark", "date_order",
        "repeated_hour", "skip", "skip_totals"}) {
    const bool named = reject.reason.find(fmt::format("set `{}`", option)) != std::string::npos ||
                       reject.reason.find(fmt::format("`{} = ", option)) != std::string::npos;
    if (named) advice.insert(0, fmt::format("To set that, add --with {}.{}=…\n  ", input, option));
  }
  return fmt::format("{}\n  {}", error.what(), advice);
}

void RejectReport::add(const Reject& reject) {
  if (++count_ > kMostShown) return;
  say(fmt::format("{}: {}", fate_of(reject), reject.message()));
}

void RejectReport::summarize(const Stats& stats, bool has_rejects_file) const {
  for (const InputStats& input : stats.inputs) {
    const std::vector<std::string> parts = losses(input);
    if (!parts.empty()) say(fmt::format("input {}: {}", quote(input.name), fmt::join(parts, ", ")));
  }
  if (stats.bad_rows > 0)
    say(count_of(stats.bad_rows, "bad row") + " skipped further on in the query");
  if (count_ > kMostShown && !has_rejects_file) say("--rejects FILE lists them all");
}

void print_stats(const Stats& stats, std::chrono::duration<double> time) {
  const double seconds = time.count();
  std::uint64_t events = 0;
  for (const InputStats& input : stats.inputs) {
    events += input.events;
    say(fmt::format("input {}: {}; rejects: {} late, {} adjusted, {} bad", quote(input.name),
                    count_of(input.events, "event"), input.late, input.adjusted, input.bad));
  }
  for (const OutputStats& output : stats.outputs) {
    say(fmt::format("output {}: {}", quote(output.name), count_of(output.events, "event")));
  }
  say(fmt::format("time {:.3f} s, {:.0f} events a second; peak state {}", seconds,
                  static_cast<double>(events) / seconds, size_text(stats.peak_state_bytes)));
}

}  // namespace whilst::cli
