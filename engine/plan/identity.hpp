#pragma once

#include <cstdint>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// What a node's stream means, as hashes of its kind, its parameters and its inputs' identities. It
/// is the same in any process, wherever the node stands and whichever columns others read of it.
struct Identity {
  /// Which events it gives.
  std::uint64_t events = 0;
  /// The values of each column that it has.
  std::vector<std::uint64_t> columns{};

  auto fields() { return std::tie(events, columns); }
  bool operator==(const Identity&) const = default;
};

/// Works out each node's once. The nodes must outlive it.
class Identities {
 public:
  const Identity& of(const PlanNode& node);

 private:
  Identity find(const PlanNode& node);
  std::uint64_t hash_of(const PlanNode& node, std::size_t column);

  std::unordered_map<const PlanNode*, Identity> known_;
};

/// Has those columns, and can only be the input of a node that is being described.
NodePtr make_stand_in(Schema schema, TimeKind time_kind);

}  // namespace whilst
