// What `GET /views/NAME` answers.
#pragma once

#include "adapters/record/backfill.hpp"
#include "adapters/server/posted_records.hpp"
#include "adapters/server/server_options.hpp"

namespace whilst::serve {

/// Finds the rows that a view, an input or an output has now. It waits for the query's thread.
class Views {
 public:
  /// The recorder may be null. `store_ticks` is for the query's thread.
  Views(const Job& job, Runtime& runtime, record::Recorder* recorder,
        record::Backfill::Options filling, std::function<void()> store_ticks)
      : job_(job),
        runtime_(runtime),
        recorder_(recorder),
        filling_(std::move(filling)),
        store_ticks_(std::move(store_ticks)) {}

  Reply answer(const std::string& name, const Parameters& parameters) const;

 private:
  struct Rows {
    Schema columns;
    TimeKind time_kind;
    LiveStream stream;
    /// The columns that the running query does not compute.
    std::vector<std::string> missing{};
  };

  std::optional<Rows> of_output(const std::string& name) const;
  std::optional<Rows> of_stream(const Stream<>& stream) const;
  std::optional<Rows> from_state(const Stream<>& stream) const;
  std::optional<Rows> from_recording(const Stream<>& stream) const;
  std::optional<Rows> in_part(const Stream<>& stream) const;
  Plan plan_of(const Stream<>& stream) const;
  bool with_graph(const std::function<void(const Graph&)>& action) const;
  static std::string json_of(const std::string& name, const Rows& rows, std::size_t limit);

  const Job& job_;
  Runtime& runtime_;
  record::Recorder* recorder_;
  record::Backfill::Options filling_;
  std::function<void()> store_ticks_;
};

}  // namespace whilst::serve
