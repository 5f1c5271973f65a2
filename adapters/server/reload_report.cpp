#include "adapters/server/reload_report.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

using Fate = OutputChange::Fate;

std::string_view name_of(Fate fate) {
  return std::array{"kept", "changed", "added", "removed"}.at(static_cast<std::size_t>(fate));
}

/// Empty if it is right at once.
std::string shortfall_of(const OutputChange& change, TimeKind kind) {
  std::vector<std::string> parts;
  if (change.warm_up.until() == kForever) {
    parts.emplace_back("lacks some live events");
  } else if (change.warm_up.until() != kAlways) {
    parts.push_back("warms up until " + describe_time(change.warm_up.until(), kind));
  }
  if (change.warm_up.history_from != kAlways)
    parts.push_back("knows nothing before " + describe_time(change.warm_up.history_from, kind));
  return fmt::to_string(fmt::join(parts, ", and "));
}

std::string fate_text(const OutputReport& output, TimeKind kind) {
  std::string text(name_of(output.change.fate));
  if (output.is_filled) text += ", and filled from the recording";
  const std::string shortfall = shortfall_of(output.change, kind);
  return shortfall.empty() ? text : text + ", and " + shortfall;
}

}  // namespace

void ReloadReport::see_warm_ups(const Stats& stats) {
  for (OutputReport& output : outputs) {
    const auto own = std::ranges::find(stats.outputs, output.change.name, &OutputStats::name);
    if (own == stats.outputs.end()) continue;
    output.change.warm_up = {.lacks_until = own->warming_until, .history_from = own->history_from};
  }
}

std::string ReloadReport::summary() const {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> parts;
  std::size_t kept = 0;
  for (const OutputReport& output : outputs) {
    if (output.change.fate == Fate::kept) {
      ++kept;
    } else if (parts.size() < kMostNamed) {
      parts.push_back(
          fmt::format("{} is {}", quote(output.change.name), fate_text(output, time_kind)));
    }
  }
  if (const std::size_t more = outputs.size() - kept - parts.size(); more > 0)
    parts.push_back(fmt::format("{} more changed", more));
  if (kept > 0) parts.push_back(count_of(kept, "output") + " unchanged");
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string ReloadReport::text() const {
  std::string text;
  const auto list = [&](std::string_view verb, const std::vector<std::string>& operators) {
    for (const std::string& words : operators)
      text += fmt::format("  {:<8}{}\n", verb, printable(words));
  };
  for (const OutputReport& output : outputs) {
    const OutputChange& change = output.change;
    text += fmt::format("output {} is {}\n", quote(change.name), fate_text(output, time_kind));
    list(output.is_filled ? "fills" : "keeps", change.kept);
    list(output.is_filled ? "fills" : "starts", change.fresh);
    list("drops", change.dropped);
  }
  return text;
}

std::string ReloadReport::json() const {
  using Tree = nlohmann::ordered_json;
  const auto time = [&](Time value) {
    if (value == kAlways) return Tree();
    if (value == kForever) return Tree("forever");
    return time_kind == TimeKind::calendar ? Tree(describe_time(value, time_kind)) : Tree(value);
  };
  Tree all = Tree::object();
  for (const auto& [change, is_filled] : outputs) {
    all[change.name] = {{"change", name_of(change.fate)},
                        {"filled", is_filled},
                        {"warming_until", time(change.warm_up.until())},
                        {"history_from", time(change.warm_up.history_from)},
                        {"keeps", change.kept},
                        {"starts", change.fresh},
                        {"drops", change.dropped}};
  }
  return Tree{{"outputs", all}}.dump(2, ' ', false, Tree::error_handler_t::replace) + '\n';
}

}  // namespace whilst::serve
