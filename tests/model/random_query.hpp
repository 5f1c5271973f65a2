#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <string>
#include <vector>

#include "tests/model/random_input.hpp"

namespace whilst::model {

inline constexpr std::size_t kInputs = 3;

using Streams = std::vector<Stream<Values>>;
using Bags = std::array<Events, kInputs>;

/// One query, said three ways. Its inputs are i0, i1 and i2.
struct RandomQuery {
  /// Something that can stand in FROM.
  std::string sql;
  std::function<Stream<Values>(const Streams&)> build;
  std::function<Events(const Bags&)> evaluate;
  std::bitset<kInputs> inputs;
  bool has_join = false;
};

RandomQuery random_query(test::Random& random, int depth);

}  // namespace whilst::model
