#include "adapters/sql/parser.hpp"

namespace whilst::sql {
namespace {

FrameSyntax::Bound current_row(const Tokens& tokens) {
  return {literal(tokens.previous().at, 0), false};
}

FrameSyntax::Bound parse_frame_bound(Tokens& tokens) {
  if (tokens.is("ROW", 1) && tokens.accept("CURRENT") && tokens.accept("ROW"))
    return current_row(tokens);
  FrameSyntax::Bound bound{};
  if (!tokens.accept("UNBOUNDED")) bound.distance = parse_concatenation(tokens);
  bound.is_preceding = tokens.accept("PRECEDING");
  if (!bound.is_preceding && !tokens.accept("FOLLOWING")) tokens.fail("PRECEDING or FOLLOWING");
  return bound;
}

WindowFrame::Exclusion parse_exclusion(Tokens& tokens) {
  using enum WindowFrame::Exclusion;
  if (!tokens.accept("EXCLUDE")) return no_others;
  if (tokens.accept("GROUP")) return group;
  if (tokens.accept("TIES")) return ties;
  if (tokens.accept("CURRENT") && tokens.accept("ROW")) return WindowFrame::Exclusion::current_row;
  if (tokens.accept("NO") && tokens.accept("OTHERS")) return no_others;
  tokens.fail("CURRENT ROW, GROUP, TIES or NO OTHERS");
}

std::optional<FrameSyntax> parse_frame(Tokens& tokens) {
  const Location from = tokens.peek().at;
  FrameSyntax frame{};
  if (tokens.accept("RANGE")) {
    frame.unit = WindowFrame::Unit::range;
  } else if (tokens.accept("GROUPS")) {
    frame.unit = WindowFrame::Unit::groups;
  } else if (!tokens.accept("ROWS")) {
    return std::nullopt;
  }
  const bool has_both = tokens.accept("BETWEEN");
  frame.from = parse_frame_bound(tokens);
  if (has_both) tokens.expect("AND");
  frame.to = has_both ? parse_frame_bound(tokens) : current_row(tokens);
  if ((!frame.from.distance && !frame.from.is_preceding) ||
      (!frame.to.distance && frame.to.is_preceding)) {
    from.to(tokens.previous().at)
        .fail("a frame cannot begin at UNBOUNDED FOLLOWING, or end at UNBOUNDED PRECEDING");
  }
  frame.exclusion = parse_exclusion(tokens);
  return frame;
}

}  // namespace

SortItem parse_sort_item(Tokens& tokens) {
  SortItem item{tokens.is("ALL") ? Expression{Expression::Kind::star, tokens.take().at}
                                 : parse_expression(tokens)};
  item.descending = !tokens.accept("ASC") && tokens.accept("DESC");
  if (tokens.accept("NULLS")) {
    item.nulls_first = tokens.is("FIRST");
    if (!tokens.accept("FIRST") && !tokens.accept("LAST")) tokens.fail("FIRST or LAST");
  }
  return item;
}

std::vector<SortItem> parse_order_by(Tokens& tokens) {
  if (!tokens.accept("ORDER")) return {};
  tokens.expect("BY");
  return parse_items(tokens, parse_sort_item);
}

WindowSyntax parse_window(Tokens& tokens) {
  if (!tokens.accept("(")) return {tokens.name("a window")};
  WindowSyntax window;
  const auto is_next = [&](const char* word) { return tokens.is(word); };
  if (tokens.is_name() && !tokens.is("BY", 1) &&
      std::ranges::none_of(std::array{"ROWS", "RANGE", "GROUPS"}, is_next))
    window.base = tokens.name("a window");
  if (tokens.accept("PARTITION")) {
    tokens.expect("BY");
    window.partition_by = parse_items(tokens, parse_expression);
  }
  window.order_by = parse_order_by(tokens);
  window.frame = parse_frame(tokens);
  tokens.expect(")");
  return window;
}

}  // namespace whilst::sql
