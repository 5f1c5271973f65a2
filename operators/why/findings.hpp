#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace whilst::why {

struct Finding;
using Findings = std::vector<const Finding*>;

/// One line of an answer, and what bears it out.
struct Finding {
  std::string text;
  Findings grounds;
  /// Whether it tells of some row or record, and not only that there is none.
  bool is_lead = false;
};

/// Owns findings, and makes one of any that are equal.
class Notebook {
 public:
  const Finding* note(std::string text, const Findings& grounds, bool is_lead);
  /// Joins those with the same text, so that rows which went the same way are listed together.
  Findings merged(const Findings& findings);

 private:
  std::map<std::pair<std::string, Findings>, Finding> findings_;
};

Findings operator+(Findings first, const Findings& second);

/// If any is a lead, the leads alone.
Findings best_of(Findings findings);

/// As a tree. What comes twice is drawn in full once.
std::string draw(const std::string& headline, const Findings& findings);
/// The same as a JSON array. What comes again has `"as_above": true` in place of its grounds.
std::string json_of(const Findings& findings);

}  // namespace whilst::why
