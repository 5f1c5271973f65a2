#include "adapters/connectors/scrape/scrape_target.hpp"

#include <fmt/core.h>

#include "adapters/formats/prometheus/sample.hpp"
#include "adapters/live/limits.hpp"
#include "adapters/live/streaming_sink.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {

ScrapeTarget::ScrapeTarget(sql::Declaration& declared, net::Address address, bool shares_port)
    : peer_(declared, std::move(address)),
      job_(declared.name.text),
      instance_(peer_.address.authority() + (shares_port ? peer_.address.path : "")) {
  peer_.headers.emplace_back("Accept", "text/plain;version=0.0.4");
}

void ScrapeTarget::add_samples(std::string_view text, std::string& lines, Series& series) const {
  prometheus::Sample sample;
  std::array<std::string, 2> names;
  std::size_t number = 0;
  for_each_line(text, [&](std::string_view line) {
    ++number;
    line = trim(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    if (line.empty() || line.starts_with('#')) return;
    if (const std::string_view why = sample.parse(line); !why.empty())
      throw RunError(fmt::format("line {}: {}", number, why));
    for (prometheus::Label& label : sample.labels) {
      const bool is_ours = label.name == "job" || label.name == "instance";
      const auto is_taken = [&](const std::string& name) {
        return std::ranges::count(sample.labels, name, &prometheus::Label::name) > 0;
      };
      if (!is_ours) continue;
      std::string& renamed = names.at(label.name == "job" ? 0 : 1) = label.name;
      while (is_taken(renamed)) renamed.insert(0, "exported_");
      label.name = renamed;
    }
    sample.labels.insert(sample.labels.end(), {{"instance", instance_}, {"job", job_}});
    prometheus::put_in_order(sample.labels);
    std::string own;
    prometheus::append_series(own, sample.name, sample.labels);
    if (series.insert(own).second) lines += fmt::format("{} {}\n", own, sample.value);
  });
}

ScrapeTarget::Scrape ScrapeTarget::scrape(Duration patience,
                                          const std::function<bool()>& gives_up) {
  const std::optional<net::HttpAnswer> answer =
      peer_.client.get(peer_.headers, kMostBodyBytes, gives_up);
  Scrape result;
  Series series;
  add_samples("up 1", result.lines, series);
  try {
    if (!answer || answer->status != 200) throw RunError(problem_in(answer, patience));
    add_samples(answer->text, result.lines, series);
  } catch (const RunError& error) {
    result = {.lines = {}, .problem = error.what()};
    series.clear();
    add_samples("up 0", result.lines, series);
  }
  for (const std::string& old : known_) {
    if (!series.contains(old)) result.lines += fmt::format("{} {}\n", old, prometheus::kStale);
  }
  known_ = std::move(series);
  return result;
}

}  // namespace whilst::serve
