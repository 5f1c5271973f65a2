#include "adapters/formats/records/field_map.hpp"

#include <fmt/core.h>

#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst {

std::size_t FieldMap::add(std::string_view name) {
  const auto [entry, is_new] = exact_.emplace(name, names_.size());
  if (is_new) {
    if (names_.size() == kMaxFields) {
      throw RunError(fmt::format("there are more than {} different fields", kMaxFields));
    }
    any_case_.emplace(lower_case(name), names_.size());
    names_.emplace_back(name);
  }
  return entry->second;
}

void FieldMap::reserve(std::string_view name) { reserved_.emplace(name); }

FieldMap::Match FieldMap::find(std::string_view name) {
  if (reserved_.empty()) return find_reserved(name);
  const std::size_t slot = look_up(name).slot;
  return reserved_.contains(slot == kUnwanted ? std::string(name) : names_[slot])
             ? Match()
             : find_reserved(name);
}

FieldMap::Match FieldMap::find_reserved(std::string_view name) {
  if (learns_) return {add(name), true};
  if (met_.size() < kMaxFields && is_met_.emplace(name).second) met_.emplace_back(name);
  if (wants_all_) share(name);
  return look_up(name);
}

std::size_t FieldMap::share(std::string_view name) {
  const std::size_t slot = look_up(name).slot;
  return slot == kUnwanted ? add(name) : slot;
}

FieldMap::Match FieldMap::look_up(std::string_view name) const {
  if (const auto found = exact_.find(std::string(name)); found != exact_.end()) {
    return {found->second, true};
  }
  const auto found = any_case_.find(lower_case(name));
  return found == any_case_.end() ? Match() : Match{found->second, false};
}

}  // namespace whilst
