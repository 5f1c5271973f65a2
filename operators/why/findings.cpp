#include "operators/why/findings.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/text/json.hpp"

namespace whilst::why {
namespace {

void draw(const Findings& findings, const std::string& indent, std::set<const Finding*>& drawn,
          std::string& text) {
  for (const Finding* finding : findings) {
    const bool is_last = finding == findings.back();
    const bool is_repeated = !finding->grounds.empty() && !drawn.insert(finding).second;
    text += indent + (is_last ? "└─ " : "├─ ") + finding->text;
    text += is_repeated ? ", as above\n" : "\n";
    if (!is_repeated) draw(finding->grounds, indent + (is_last ? "   " : "│  "), drawn, text);
  }
}

void write_json(const Findings& findings, std::set<const Finding*>& written, std::string& text) {
  text += '[';
  for (const Finding* finding : findings) {
    text += R"({"text":)" + json_string(finding->text);
    if (!finding->grounds.empty() && !written.insert(finding).second) {
      text += R"(,"as_above":true)";
    } else {
      write_json(finding->grounds, written, text += R"(,"grounds":)");
    }
    text += "},";
  }
  if (!findings.empty()) text.pop_back();
  text += ']';
}

}  // namespace

std::string json_of(const Findings& findings) {
  std::string text;
  std::set<const Finding*> written;
  write_json(findings, written, text);
  return text;
}

const Finding* Notebook::note(std::string text, const Findings& grounds, bool is_lead) {
  Finding finding{text, merged(grounds),
                  is_lead || std::ranges::any_of(grounds, &Finding::is_lead)};
  std::pair key(std::move(text), finding.grounds);
  return &findings_.try_emplace(std::move(key), std::move(finding)).first->second;
}

Findings Notebook::merged(const Findings& findings) {
  std::map<std::string_view, Findings> by_text;
  for (const Finding* finding : findings) by_text[finding->text].push_back(finding);
  Findings result;
  for (const Finding* finding : findings) {
    const Findings alike = std::exchange(by_text[finding->text], {});
    if (alike.empty()) continue;
    Findings grounds;
    for (const Finding* each : alike) grounds = std::move(grounds) + each->grounds;
    const bool are_one = std::ranges::count(alike, finding) == std::ssize(alike);
    result.push_back(are_one ? finding : note(finding->text, grounds, finding->is_lead));
  }
  return result;
}

Findings operator+(Findings first, const Findings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Findings best_of(Findings findings) {
  if (std::ranges::any_of(findings, &Finding::is_lead))
    std::erase_if(findings, [](const Finding* finding) { return !finding->is_lead; });
  return findings;
}

std::string draw(const std::string& headline, const Findings& findings) {
  std::string text = headline + '\n';
  std::set<const Finding*> drawn;
  draw(findings, "", drawn, text);
  return text;
}

}  // namespace whilst::why
