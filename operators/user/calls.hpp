#pragma once

#include "operators/user/contract.hpp"

namespace whilst::detail {

// The two places in a plan from which user code is called.

/// The rows of each side.
using SideRows = std::vector<std::vector<Record>>;
/// One instance of the code. It gives the columns that are not read-only.
using UserCall = std::function<std::vector<Record>(const SideRows&)>;

struct UserStep {
  /// For `explain`.
  std::string kind;
  std::string detail;
  std::shared_ptr<const Contract> contract;
  std::function<UserCall(StateHook& hook)> make;
};

/// `code` is a combiner's, or has been made to look like one. It is tried once here.
UserStep user_step(std::string kind, std::string detail, Contract contract,
                   const decltype(Combiner::make)& code);

/// The side's key in the contract's types, and then the columns that the code sees.
UntypedStream keyed_rows(const Side& side, std::size_t index, const Contract& contract);
/// The side's key, and then those columns packed into one.
UntypedStream packed_rows(const Side& side, std::size_t index, const Contract& contract);
/// From packed rows: for each key and span, the key and then all its rows in one column.
UntypedStream packed_groups(const UntypedStream& rows);

/// Where a side's rows are among the columns of a stream.
struct Place {
  enum class Form : std::uint8_t { columns, packed_row, packed_group };

  Form form;
  std::size_t first;
};

/// Calls the code once for each row of the stream, whose first columns are the key. A packed row or
/// group says which side it is of; `places` has the sides that are columns at their own index.
Stream<> call_for_each_row(const UntypedStream& stream, const std::vector<Place>& places,
                           const UserStep& step);
/// Calls it for each key and window of packed rows.
Stream<> call_for_each_group(const UntypedStream& rows, const Window& window, const UserStep& step);

}  // namespace whilst::detail
