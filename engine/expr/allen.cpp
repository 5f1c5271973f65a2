// Allen's thirteen relations between two intervals, of which exactly one holds.

#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// A null end is forever.
struct Ends {
  Expr start;
  Expr end;
};

Expr has_no_end(const Ends& a) { return call("IS NULL", {a.end}); }
Expr ends_before(const Ends& a, const Expr& time) { return !has_no_end(a) && a.end < time; }
Expr ends_at(const Ends& a, const Expr& time) { return !has_no_end(a) && a.end == time; }
Expr ends_first(const Ends& a, const Ends& b) {
  return !has_no_end(a) && (has_no_end(b) || a.end < b.end);
}
Expr end_together(const Ends& a, const Ends& b) {
  return !call("IS DISTINCT FROM", {a.end, b.end});
}

struct AllenRelation {
  const char* name;
  /// The name with the two swapped.
  const char* inverse;
  Expr (*holds)(const Ends& a, const Ends& b);
};

constexpr auto kAllenRelations = std::to_array<AllenRelation>({
    {"before", "after", [](const Ends& a, const Ends& b) { return ends_before(a, b.start); }},
    {"meets", "met_by", [](const Ends& a, const Ends& b) { return ends_at(a, b.start); }},
    {"overlaps", "overlapped_by",
     [](const Ends& a, const Ends& b) {
       return a.start < b.start && ends_first(a, b) && b.start < a.end;
     }},
    {"starts", "started_by",
     [](const Ends& a, const Ends& b) { return a.start == b.start && ends_first(a, b); }},
    {"during", "contains",
     [](const Ends& a, const Ends& b) { return a.start > b.start && ends_first(a, b); }},
    {"finishes", "finished_by",
     [](const Ends& a, const Ends& b) { return a.start > b.start && end_together(a, b); }},
    {"equals", "equals",
     [](const Ends& a, const Ends& b) { return a.start == b.start && end_together(a, b); }},
});

}  // namespace

bool is_allen_relation(std::string_view name) {
  return std::ranges::any_of(kAllenRelations, [&](const AllenRelation& relation) {
    return same_name(name, relation.name) || same_name(name, relation.inverse);
  });
}

void add_allen_relations(FunctionTable& table) {
  const auto add = [&](const char* name, auto holds, bool is_inverse) {
    const auto bind = [=](const std::vector<Expr>& args) {
      const Ends a{args[0], args[1]};
      const Ends b{args[2], args[3]};
      const Expr is_known = !call("IS NULL", {a.start}) && !call("IS NULL", {b.start});
      return call("CASE", {is_known, is_inverse ? holds(b, a) : holds(a, b)});
    };
    table.contains(name) ? table.add_form(name, 4, bind) : table.add_generic(name, 4, 4, bind);
  };
  for (const auto& [name, inverse, holds] : kAllenRelations) {
    add(name, holds, false);
    if (std::string_view(name) != inverse) add(inverse, holds, true);
  }
}

}  // namespace whilst
