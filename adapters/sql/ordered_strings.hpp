#pragma once

#include <map>
#include <set>

#include "adapters/sql/syntax.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

/// Gathers the names of the STRING columns that a script puts in order.
class OrderedStrings {
 public:
  void note_order(const Expression& syntax, Type type) {
    if (syntax.kind == Expression::Kind::name) note_order(syntax.names.back().text, type);
  }
  void note_order(const std::string& name, Type type) {
    if (type == Type::string) ordered_.insert(lower_case(name));
  }
  void note_alias(const SelectItem& item) {
    if (item.alias && item.value.kind == Expression::Kind::name)
      aliases_.emplace(lower_case(item.alias->text), lower_case(item.value.names.back().text));
  }

  /// With those of the columns that they are aliases of.
  std::set<std::string> names() const {
    std::set<std::string> all = ordered_;
    for (std::vector open(all.begin(), all.end()); !open.empty();) {
      const std::string name = std::move(open.back());
      open.pop_back();
      for (auto [alias, last] = aliases_.equal_range(name); alias != last; ++alias) {
        if (all.insert(alias->second).second) open.push_back(alias->second);
      }
    }
    return all;
  }

 private:
  std::set<std::string> ordered_;
  std::multimap<std::string, std::string> aliases_;
};

}  // namespace whilst::sql
