#pragma once

#include "adapters/job/connector.hpp"
#include "adapters/job/stored_script.hpp"

namespace whilst {

/// The host takes the place of every file and address, so a script that is served elsewhere need
/// not change.
void drop_options_of_place(sql::Declaration& declared);

/// For an input that a host program feeds. Throws unless it lists its columns.
InputOptions read_host_options(sql::Declaration& declared);

/// An input whose events a host program sends.
class HostSource : public Source {
 public:
  /// The declaration has its columns. The last two are as in sql::Relation.
  HostSource(sql::Declaration declared, InputOptions options,
             std::vector<sql::TimeColumn> time_columns = {}, bool has_any_column = false)
      : Source(std::move(declared)),
        options_(std::move(options)),
        time_columns_(std::move(time_columns)),
        has_any_column_(has_any_column) {}

  sql::BoundInput add_to(Query& query) override {
    const auto add = [&] { return query.input(name(), *declared().columns, options_); };
    return {declared().name, {declared().name.at.blame(add), time_columns_, has_any_column_}};
  }

 private:
  InputOptions options_;
  std::vector<sql::TimeColumn> time_columns_;
  bool has_any_column_;
};

/// It only lets a query be planned as it was over that input. It guards the files of `real`, if
/// that is set.
std::shared_ptr<Source> make_stand_in(sql::Declaration declared, const StoredInput& stored,
                                      const Source* real = nullptr);

}  // namespace whilst
