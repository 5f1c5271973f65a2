#include "adapters/formats/json/json_layout.hpp"

#include <whilst/error.hpp>

#include "engine/text/json.hpp"

namespace whilst {

using Kind = PathStep::Kind;

JsonLayout::JsonLayout(const JsonPath& rows) : steps_(rows) {
  if (!rows.empty() && rows.front().kind == Kind::key)
    steps_.insert(steps_.begin(), {Kind::any_if_array});
  if (rows.empty() || rows.back().kind != Kind::any) steps_.push_back({Kind::any_if_array});
  trees_.resize(steps_.size() + 1);
}

void JsonLayout::add_column(std::string name, const JsonPath& path) {
  auto rest = path.begin();
  std::size_t depth = 0;
  for (; depth < steps_.size(); ++depth) {
    const PathStep& step = steps_[depth];
    const bool is_optional = step.kind == Kind::any_if_array;
    if (rest != path.end() && (*rest == step || (is_optional && rest->kind == Kind::any))) {
      ++rest;
    } else if (!is_optional) {
      break;
    }
  }
  if (rest == path.end() && depth < steps_.size())
    throw QueryError("this is a parent of the rows, and not one of its fields");
  PathTree* tree = &trees_[depth];
  for (; rest != path.end(); ++rest) {
    if (rest->kind == Kind::any) {
      throw QueryError(
          "a column has one value, so its path may have a * only where the option `rows` has; or "
          "read the array as JSON, and EXPLODE it");
    }
    tree = &tree->children[rest->kind == Kind::key ? rest->key : std::to_string(rest->index)];
  }
  tree->columns.push_back(columns_.size());
  columns_.push_back({std::move(name), depth});
}

void PathValues::clear(std::size_t depth) {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (layout_->columns()[i].depth == depth) values_[i].clear();
  }
}

void PathValues::read(const PathTree& tree, std::string_view json) {
  for (const std::size_t column : tree.columns) values_[column] = json;
  if (tree.children.empty()) return;
  std::int64_t index = 0;
  for (JsonItems items(json); items.next(); ++index) {
    const auto child = items.key().empty() ? tree.children.find(std::to_string(index))
                                           : tree.children.find(items.key());
    if (child != tree.children.end()) read(child->second, items.value());
  }
}

}  // namespace whilst
