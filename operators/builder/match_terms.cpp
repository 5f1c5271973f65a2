#include "operators/builder/match_terms.hpp"

#include <fmt/ranges.h>

#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"
#include "operators/builder/aggregate_calls.hpp"

namespace whilst {
namespace {

// The stand-ins of pattern.hpp. Those with a second argument have a constant there.
constexpr const char* kOfVariable = "a pattern's variable";
constexpr const char* kFirstRow = "first in a match";
constexpr const char* kLastRow = "last in a match";
constexpr const char* kPrev = "prev";
constexpr const char* kFinal = "FINAL";
constexpr const char* kOwnRow = "own row";
constexpr const char* kClassifier = "classifier";
constexpr const char* kMatchNumber = "match_number";
constexpr const char* kTimedOut = "timed_out";

/// Where the label's column is taken to be, while the node's columns may still grow.
constexpr std::size_t kLabelPosition = SIZE_MAX / 2;
constexpr std::size_t kFurthestInCondition = 100;

Expr pattern_call(const char* name, Type result, std::vector<Expr> args) {
  return make_call(Function{.name = name, .result = result}, std::move(args));
}

std::int64_t constant_of(const Expr& call) { return call.node().args[1].node().value.integer(); }

bool is_classifier(const Expr& part) { return is_call_of(part, kClassifier); }

/// Its position among the terms, to which it is added if it is new.
std::size_t position_among(std::vector<MatchTerm>& terms, MatchTerm term) {
  const auto is_same = [&](const MatchTerm& other) {
    return other.name == term.name && other.kind == term.kind && other.labels == term.labels &&
           signature(other.call) == signature(term.call) &&
           std::ranges::equal(
               other.values, term.values, {}, [](const Expr& value) { return signature(value); },
               [](const Expr& value) { return signature(value); });
  };
  const auto position =
      static_cast<std::size_t>(std::ranges::find_if(terms, is_same) - terms.begin());
  if (position == terms.size()) terms.push_back(std::move(term));
  return position;
}

Schema schema_of_terms(std::span<const MatchTerm> terms) {
  Schema schema;
  for (const MatchTerm& term : terms) schema.push_back({term.name, term.type});
  return schema;
}

/// A term's value over the node's columns alone, for a row with that label.
Expr with_label(const Expr& value, const Expr& label) {
  return replace_columns(value, [&](const ExprNode& column) {
    return column.position == 0 ? label : column_ref(column.position - 1, column.type);
  });
}

void check_for_condition(const MatchTerm& term) {
  if (term.is_final) throw QueryError("a condition cannot read FINAL, since the match is not over");
  if (term.kind > MatchTerm::Kind::aggregate)
    throw QueryError(fmt::format("{} can stand only in MEASURES", term.name));
  if (term.kind == MatchTerm::Kind::last &&
      std::cmp_greater(term.offset - static_cast<std::size_t>(std::min<std::int64_t>(term.step, 0)),
                       kFurthestInCondition))
    throw QueryError(
        fmt::format("in a condition, `last` goes at most {} rows back", kFurthestInCondition));
  if (term.step != 0 && (term.kind != MatchTerm::Kind::last || term.labels != kAllLabels ||
                         (term.step > 0 && term.offset > 0)))
    throw QueryError(
        "in a condition, prev and next of classifier() count only from the row at hand");
  if (term.kind != MatchTerm::Kind::aggregate) return;
  const std::string_view name = term.call.function->signature.name;
  const bool is_plain_sum = name == "sum" && !is_decimal(term.type);
  const auto is_label = [](const Expr& part) {
    return is_column(part) && part.node().position == 0;
  };
  if (!is_plain_sum && name != "count" && name != "min" && name != "max") {
    throw QueryError(fmt::format(
        "{} can stand only in MEASURES; a condition takes count, min, max, and sum and avg of INT, "
        "DOUBLE or DURATION",
        term.name));
  }
  if (!term.values.empty() && any_part(term.values[0], is_label))
    throw QueryError("in a condition, an aggregate cannot read classifier(); name a variable");
}

}  // namespace

Expr pattern::of(std::string_view variable, const Expr& value) {
  return pattern_call(kOfVariable, value.type(), {value, variable});
}
Expr pattern::first(const Expr& value, std::size_t offset) {
  return pattern_call(kFirstRow, value.type(), {value, offset});
}
Expr pattern::last(const Expr& value, std::size_t offset) {
  return pattern_call(kLastRow, value.type(), {value, offset});
}
Expr pattern::prev(const Expr& value, std::int64_t distance) {
  return pattern_call(kPrev, value.type(), {value, distance});
}
Expr pattern::final(const Expr& value) { return pattern_call(kFinal, value.type(), {value}); }
Expr pattern::own(const Expr& value) { return pattern_call(kOwnRow, value.type(), {value}); }

Term<std::optional<std::string>> pattern::classifier() {
  return Term<std::optional<std::string>>(pattern_call(kClassifier, Type::string, {}));
}
Term<std::optional<std::int64_t>> pattern::match_number() {
  return Term<std::optional<std::int64_t>>(pattern_call(kMatchNumber, Type::integer, {}));
}
Term<bool> pattern::timed_out() { return Term<bool>(pattern_call(kTimedOut, Type::boolean, {})); }

namespace detail {

MatchTerms::MatchTerms(RowScope& rows, const PatternProgram& program, const pattern::Match& match,
                       LagOptions earlier)
    : rows_(rows), program_(program), match_(match), earlier_(std::move(earlier)) {
  rows_.alias(label_row_, kLabelPosition);
}

bool MatchTerms::reads_neighbours(const Expr& value) {
  return any_part(value, [](const Expr& part) { return is_call_of(part, kPrev); });
}

LabelSet MatchTerms::labels_of(std::string_view name) const {
  const std::vector<std::string>& variables = program_.variables();
  const auto label_of = [&](std::string_view variable) {
    for (std::size_t label = 0; label < variables.size(); ++label) {
      if (same_name(variables[label], variable)) return LabelSet{1} << label;
    }
    throw QueryError(fmt::format("the pattern has no variable {}{}", quote(variable),
                                 suggest(variable, variables, "it has")));
  };
  for (const pattern::Subset& subset : match_.subsets) {
    if (!same_name(subset.name, name)) continue;
    LabelSet labels = 0;
    for (const std::string& variable : subset.variables) labels |= label_of(variable);
    return labels;
  }
  return label_of(name);
}

std::vector<Expr> MatchTerms::unqualified(std::vector<Expr> values, MatchTerm& term,
                                          std::string& prefix) const {
  std::optional<LabelSet> labels;
  const auto note = [&](LabelSet read) {
    if (std::exchange(labels, read).value_or(read) != read) {
      throw QueryError(
          "the columns in one aggregate, or in one first, last, prev or next, must be of one "
          "variable; SUBSET names several as one");
    }
  };
  const auto without_name = [&](const Expr& part) -> std::optional<Expr> {
    if (is_call_of(part, kRowOrder)) return part;
    if (is_column(part) || is_classifier(part)) note(kAllLabels);
    if (!is_call_of(part, kOfVariable)) return std::nullopt;
    const std::string& name = part.node().args[1].node().value.string();
    note(labels_of(name));
    prefix = name + '.';
    return part.node().args[0];
  };
  const auto of_order = [&](const Expr& part) {
    return is_call_of(part, kOfVariable) ? std::optional(part.node().args[0]) : std::nullopt;
  };
  for (Expr& value : values) value = replace_parts(replace_parts(value, without_name), of_order);
  term.labels = labels.value_or(kAllLabels);
  return values;
}

Expr MatchTerms::resolved(const Expr& value) {
  const Expr own = column_ref(0, Type::integer, label_row_);
  std::vector<Expr> names;
  for (const std::string& name : program_.variables())
    names.insert(names.end(),
                 {call("&", {own, std::int64_t{UINT8_MAX}}) == names.size() / 2, name});
  const Expr plain = replace_parts(value, [&](const Expr& part) -> std::optional<Expr> {
    if (is_classifier(part))
      return names.empty() ? Value::null_of(Type::string) : call("CASE", names);
    if (is_call_of(part, kRowOrder)) {
      std::vector<Expr> arguments = part.node().args;
      std::ranges::copy(sort_key_arguments({{SortKey{own}}}), std::back_inserter(arguments));
      return sort_key(std::move(arguments));
    }
    if (!is_stand_in(part)) return std::nullopt;
    throw QueryError(
        "in a pattern, prev and next can hold first or last, and nothing else can nest; select a "
        "subquery or a window function before MATCH_RECOGNIZE");
  });
  return replace_columns(rows_.resolve({&plain, 1})[0], [](const ExprNode& column) {
    return column_ref(column.position == kLabelPosition ? 0 : column.position + 1, column.type);
  });
}

std::string MatchTerms::text_of(const Expr& resolved) const {
  Schema schema = rows_.node()->schema();
  schema.insert(schema.begin(), {"row", Type::integer});
  schema.push_back({"classifier()", Type::string});
  const auto named = [&](const Expr& part) -> std::optional<Expr> {
    const auto is_own = [](const Expr& each) {
      return is_column(each) && each.node().position == 0;
    };
    if (!is_call_of(part, "CASE") || !is_call_of(part.node().args[0], "=") ||
        std::ranges::none_of(part.node().args[0].node().args[0].node().args, is_own))
      return std::nullopt;
    return column_ref(schema.size() - 1, Type::string);
  };
  return to_sql(replace_parts(resolved, named), schema);
}

MatchTerm MatchTerms::of_one_row(Expr navigation, bool is_final) {
  const auto unwrap = [&](const char* name) {
    const bool is_it = is_call_of(navigation, name);
    return is_it ? std::optional(std::exchange(navigation, Expr(navigation.node().args[0])))
                 : std::nullopt;
  };
  MatchTerm term{MatchTerm::Kind::last, navigation.type()};
  if (unwrap(kOwnRow)) term.kind = MatchTerm::Kind::own;
  const std::optional<Expr> step = unwrap(kPrev);
  term.is_final = unwrap(kFinal) || is_final;
  if (is_call_of(navigation, kFirstRow)) term.kind = MatchTerm::Kind::first;
  if (const auto end = unwrap(term.kind == MatchTerm::Kind::first ? kFirstRow : kLastRow))
    term.offset = static_cast<std::size_t>(constant_of(*end));

  std::string prefix;
  const Expr value = unqualified({navigation}, term, prefix)[0];
  term.values = {resolved(value)};
  std::string text = prefix + text_of(term.values[0]);
  if (term.kind == MatchTerm::Kind::first || term.offset > 0 || term.is_final) {
    text = fmt::format("{}{}({}{})", term.is_final ? "FINAL " : "",
                       term.kind == MatchTerm::Kind::first ? "first" : "last", text,
                       term.offset > 0 ? fmt::format(", {}", term.offset) : "");
  }
  const std::int64_t distance = step ? constant_of(*step) : 0;
  term.name = distance == 0 ? text
                            : fmt::format("{}({}, {})", distance > 0 ? "prev" : "next", text,
                                          std::abs(distance));
  if (distance != 0) step_from(term, value, distance);
  return term;
}

/// An event's neighbours are columns of it. Their variables are known only within the match.
void MatchTerms::step_from(MatchTerm& term, const Expr& value, std::int64_t distance) {
  if (any_part(value, is_classifier)) {
    term.step = -distance;
    return;
  }
  Over window{earlier_.partition_by, {{rows_.start()}}, {}, earlier_.within};
  for (const Row::Item& key : earlier_.order_by) window.order_by.push_back({key.value});
  const Expr neighbour = window_call("lag", {value, distance}, window);
  term.values = {replace_columns(rows_.resolve({&neighbour, 1})[0], [](const ExprNode& column) {
    return column_ref(column.position + 1, column.type);
  })};
}

Expr MatchTerms::lifted_aggregate(const Expr& aggregate, bool is_final, const Place& place) {
  MatchTerm term{.kind = MatchTerm::Kind::aggregate,
                 .type = aggregate.type(),
                 .is_final = is_final,
                 .call = call_of(aggregate)};
  std::string prefix;
  std::vector<std::string> texts;
  for (const Expr& value : unqualified(values_read(aggregate), term, prefix)) {
    term.values.push_back(resolved(value));
    texts.push_back(prefix + (is_true(value) ? "*" : text_of(term.values.back())));
  }
  if (!term.call.constant.is_null()) texts.push_back(term.call.constant.to_sql());
  term.name = fmt::format("{}{}({})", is_final ? "FINAL " : "", term.call.function->signature.name,
                          fmt::join(texts.empty() ? std::vector<std::string>{"*"} : texts, ", "));
  return place(std::move(term));
}

Expr MatchTerms::lifted(const Expr& value, bool is_final, const Place& place) {
  return replace_parts(value, [&](const Expr& part) -> std::optional<Expr> {
    if (is_call_of(part, kFinal)) return lifted(part.node().args[0], true, place);
    if (is_call_of(part, kMatchNumber))
      return place({MatchTerm::Kind::number, Type::integer, "match_number()"});
    if (is_call_of(part, kTimedOut))
      return place({MatchTerm::Kind::timed_out, Type::boolean, "timed_out()"});
    if (is_aggregate(part)) return lifted_aggregate(part, is_final, place);
    if (is_column(part) || is_stand_in(part)) return place(of_one_row(part, is_final));
    return std::nullopt;
  });
}

MatchCondition MatchTerms::condition(Label label, const Expr& definition, MatchSpec& spec) {
  // A thread keeps a sum and a count, which can be compared with another's.
  const Expr whole = replace_parts(
      as_condition(definition, "DEFINE"), [](const Expr& part) -> std::optional<Expr> {
        if (!is_aggregate(part) || !is_call_of(part, "avg")) return std::nullopt;
        return cast(
            aggregate_call("sum", part.node().args) / aggregate_call("count", part.node().args),
            part.type());
      });
  std::vector<MatchTerm> terms;
  const Expr test = lifted(whole, false, [&](MatchTerm term) {
    check_for_condition(term);
    // The variables of later rows are not known yet.
    if (term.step > 0) return Expr(Value::null_of(term.type));
    term.offset += static_cast<std::size_t>(-std::exchange(term.step, 0));
    if (term.kind == MatchTerm::Kind::last && term.offset == 0 && has_label(term.labels, label))
      term.kind = MatchTerm::Kind::own;
    const Type type = term.type;
    return column_ref(position_among(terms, std::move(term)), type);
  });
  const auto reads_more = [&](const Expr& part) {
    return is_column(part) && terms[part.node().position].kind != MatchTerm::Kind::own;
  };
  const auto remembered = [&](const ExprNode& column) {
    MatchTerm term = terms[column.position];
    if (term.kind == MatchTerm::Kind::aggregate) {
      const Expr value = term.values.empty() ? true : with_label(term.values[0], 0);
      term.values = {column_ref(rows_.column_of_resolved(value) + 1, value.type())};
    }
    return column_ref(position_among(spec.remembered, std::move(term)), column.type);
  };
  const auto at_hand = [&](const ExprNode& column) {
    return with_label(terms[column.position].values[0], std::int64_t{label});
  };
  std::array<std::vector<Expr>, 2> parts;
  for (const Expr& part : conjuncts(test)) {
    // One that can fail may be guarded by an earlier one that reads more.
    const bool is_later = any_part(part, reads_more) || (part.node().can_fail && !parts[1].empty());
    if (is_later) parts[1].push_back(replace_columns(part, remembered));
    if (!is_later) parts[0].push_back(replace_columns(part, at_hand));
  }
  return {parts[0].empty() ? kDropped : rows_.column_of_resolved(conjunction(parts[0])),
          conjunction(parts[1]), to_sql(test, schema_of_terms(terms))};
}

Expr MatchTerms::measure(const Expr& value, MatchSpec& spec) {
  return lifted(value, false, [&](MatchTerm term) {
    const Type type = term.type;
    if (term.kind == MatchTerm::Kind::own && is_column(term.values[0])) {
      const auto key = std::ranges::find(spec.key, term.values[0].node().position - 1);
      if (key != spec.key.end())
        return column_ref(static_cast<std::size_t>(key - spec.key.begin()), type);
    }
    return column_ref(spec.key.size() + position_among(spec.measures, std::move(term)), type);
  });
}

}  // namespace detail
}  // namespace whilst
