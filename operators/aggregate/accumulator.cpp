#include "operators/aggregate/accumulator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace whilst {

Type type_among(const Arguments& arguments, std::initializer_list<Type> types) {
  const Type type = arguments.positional()[0].type();
  if (type == Type::null) return *types.begin();
  if (std::ranges::count(types, type) > 0) return type;
  std::vector<std::string_view> names;
  for (const Type each : types) names.push_back(type_name(each));
  arguments.fail("argument", fmt::format("must be {}, not {}; convert it with CAST(… AS type)",
                                         fmt::join(names, " or "), type_name(type)));
}

}  // namespace whilst
