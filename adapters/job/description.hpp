#pragma once

#include <map>
#include <set>

#include "adapters/formats/wire.hpp"
#include "adapters/sql/script.hpp"

namespace whilst::record {

/// What a recording says of an input: how the script declared it, and what its data showed.
struct InputDescription {
  enum class Source : std::uint8_t { senders, pipe, files, reloaded_file };
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  InputDescription() = default;
  InputDescription(const sql::Declaration& declared, Source from, const Schema& schema);

  std::string name;
  Source source = Source::senders;
  std::vector<std::pair<std::string, Type>> columns;
  Pairs options;
  Pairs paths;

  /// As messages name it.
  std::string place;
  std::size_t files = 0;
  std::string format;
  TimeLayout times;
  /// How many records the columns were inferred from. 0 if they were declared.
  std::size_t inferred_from = 0;
  /// As Conventions::save gives them. Empty for senders, and in version 1.
  std::string conventions;
  /// Between the arrivals of a batch's records. In version 1 there was none.
  Time arrival_gap = 1;

  bool is_table() const { return times.kind == TimeKind::timeless; }
  Schema schema() const;
  auto fields() {
    return std::tie(name, source, columns, options, paths, place, files, format, times.fields,
                    times.kind, times.by_arrival, times.length, inferred_from);
  }
};

/// What a reload reads of the recording, to fill some outputs.
struct FillRange {
  std::set<std::string> outputs{};
  /// From then on it has every event.
  Time from = kAlways;
  /// By the inputs' names: what arrived before this is of no use. One that is not here is left out.
  std::map<std::string, Time> arrivals_from{};

  auto fields() { return std::tie(outputs, from, arrivals_from); }
};

/// All that it takes to do a reload again. The first four are as in Reload.
struct ReloadDescription {
  Time now = kAlways;
  std::set<std::string> replaced_inputs{};
  std::set<std::string> listed_inputs{};
  std::set<std::string> moved_outputs{};
  FillRange fill{};

  auto fields() { return std::tie(now, replaced_inputs, listed_inputs, moved_outputs, fill); }
};

struct RunDescription {
  /// Whether it was served.
  bool is_live = false;
  /// Numbered as the entries have them. One that was not read has no name.
  std::vector<InputDescription> inputs{};
  /// Of the query, since the order of its results depends on them. 0 in version 1.
  std::size_t threads = 0;
  std::size_t batch_size = 0;
  /// Whether a stop would have kept its state.
  bool has_state = false;
  /// A server's StoredScript, packed. Empty in version 1.
  std::string script{};
  std::map<std::string, std::uint64_t> generations{};
  /// How many reloads the state has been through, and the last of them.
  std::uint64_t revision = 0;
  ReloadDescription reload{};

  /// It begins as in version 1, with the first two. The inputs' conventions and the rest follow.
  std::string to_bytes() const;
  static RunDescription from_bytes(std::string_view bytes);
};

}  // namespace whilst::record
