#pragma once

#include "adapters/connectors/columns/column_pass.hpp"
#include "adapters/connectors/file/file_input.hpp"
#include "adapters/connectors/file/source_notices.hpp"
#include "adapters/connectors/file/taken_files.hpp"
#include "adapters/job/file_rules.hpp"
#include "engine/plan/planner.hpp"

namespace whilst {

/// An input that is a frame, or files of Parquet or Arrow. Its options and its times are those of
/// text. Unless it is told how its CTI moves, that follows the least start that is yet to come.
class ColumnSource : public FileInput {
 public:
  ColumnSource(sql::Declaration input, SourceContext context, std::vector<std::string> files,
               ColumnFormat format);
  /// `index` is a field that holds its times, unless the options or the usual names say otherwise.
  ColumnSource(sql::Declaration input, SourceContext context, DataFrame frame,
               const std::string& index = {});

  Schema schema() const override;
  const InputOptions& options() const override { return options_; }
  std::span<const std::string> files() const override { return files_; }
  const std::optional<std::vector<std::string>>& header() const override { return header_; }

  sql::BoundInput add_to(Query& query) override;
  /// Lets it leave out the groups that the plan can do without.
  void fit_to(const PlannedQuery& plan);
  record::InputDescription describe() const override;
  Checkpointed* state() override;

  void open(BatchProducer producer, const Sending& sending) override;
  void send_to(DecoderTarget target, const Sending& sending) override;
  BatchProducer& producer() override { return *producer_; }
  Outcome send_more() override;
  bool may_block() const override { return false; }
  bool is_manual() const override { return whilst::is_manual(options_); }
  /// Of its files, or a byte for each row of a frame.
  std::uint64_t bytes() const { return bytes_; }

 private:
  void settle(const std::string& index);
  void choose_times(const std::string& index);
  void check_has_field(const std::string& field, const Location& at) const;
  TimeKind kind_of_starts() const;
  bool is_computed(const std::string& field) const;
  void scan(std::size_t part, FieldMap& fields, const Conventions::Files::See& see) const;
  Conventions::Files files_to_scan() const;
  std::vector<bool> wanted_fields(const Sending& sending) const;
  std::vector<Visit> visits() const;

  SourceContext context_;
  std::vector<std::string> files_;
  std::string format_;
  Dataset dataset_;
  std::uint64_t bytes_ = 0;
  InputOptions options_ = read_input_options(declaration().settings);
  TimeOptions time_options_ = TimeOptions::read(declaration().settings);
  std::optional<std::vector<std::string>> header_;
  std::shared_ptr<Conventions> conventions_;
  AddedFields added_;
  TimeLayout times_;
  std::optional<ColumnTimes> column_times_;
  Expr condition_ = true;

  std::optional<BatchProducer> producer_;
  DecoderTarget target_;
  std::optional<TakenFiles> taken_;
  Skipping skipping_{0};
  std::uint64_t bytes_told_ = 0;
  std::optional<ColumnPass> pass_;
};

}  // namespace whilst
