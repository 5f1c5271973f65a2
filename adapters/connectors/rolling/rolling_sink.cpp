// A server's output of Parquet or Arrow, which is a folder that gains a file now and then.

#include "adapters/connectors/columns/folder_keys.hpp"
#include "adapters/connectors/rolling/spool.hpp"
#include "adapters/formats/registry.hpp"
#include "adapters/job/connector.hpp"
#include "adapters/live/context.hpp"
#include "engine/store/pack.hpp"

namespace whilst::serve {
namespace {

class RollingSink : public Sink {
 public:
  RollingSink(sql::Declaration declared, const SinkContext& context)
      : Sink(context.format),
        layout_(context.format.layout()),
        folder_(folder_at(declared.place->text)),
        at_(declared.place->at),
        files_(FolderLayout::of(context.format, declared.settings)),
        target_(pack(Spool::Target{folder_, files_})),
        period_(declared.settings.wall_time("roll").value_or(std::chrono::minutes(5))),
        spool_(std::make_shared<Spool>(name().text)) {
    std::error_code unknown;
    if (exists(folder_, unknown) && !is_directory(folder_, unknown))
      declared.place->at.fail(
          "this is a file, and a server writes Parquet or Arrow as a folder of them");
  }

  Checkpointed* state() override { return spool_.get(); }

  void connect(Context& context) override {
    make_folder();
    if (!context.has_state) spool_->keep_in(folder_);
  }

  bool can_become(Endpoint& next) override {
    const auto& sink = dynamic_cast<RollingSink&>(next);
    if (sink.folder_ == folder_) sink.check_keys(files_.key_names());
    sink.make_folder();
    return true;
  }
  /// The next one gets the results from now on.
  void become(Endpoint& next) override {
    auto& sink = dynamic_cast<RollingSink&>(next);
    sink.spool_ = spool_;
    period_ = sink.period_;
    std::tie(folder_, files_) = std::tie(sink.folder_, sink.files_);
    is_retired_ = false;
  }

  Subscriber subscriber() override {
    return {[this](const EventBatch& events) {
      spool_->append(target_, layout_.fields(events), events.size());
    }};
  }
  void see_clock(Time now) override {
    spool_->seal_if_due(now, is_retired_ ? Duration() : period_);
  }
  void retire() override { is_retired_ = true; }
  /// So it is kept until a checkpoint has published the rest.
  bool has_unsent() const override { return is_retired_ && spool_->has_files(); }
  void finish() override { spool_->seal(); }

 private:
  /// Most readers take only one layout in a folder.
  void check_keys(const std::vector<std::string>& earlier) const {
    if (earlier != files_.key_names())
      at_.fail("this folder is partitioned in another way; give a new one");
  }

  void make_folder() const {
    arrow_library();
    store::Disk disk;
    store::make_folders(disk, folder_);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_)) {
      if (entry.path().extension() != files_.extension()) continue;
      std::vector<std::string> names;
      for (FolderKey& key : keys_in(entry.path().lexically_relative(folder_), {}))
        names.push_back(std::move(key.name));
      check_keys(names);
      return;
    }
  }

  RecordLayout layout_;
  std::filesystem::path folder_;
  Location at_;
  FolderLayout files_;
  std::string target_;
  Duration period_;
  std::shared_ptr<Spool> spool_;
  std::atomic<bool> is_retired_ = false;
};

bool is_rolled(sql::Declaration& output) {
  if (!output.place || is_address(output.place->text) || output.place->text == kStandardPlace)
    return false;
  return asks_for_folder(output) || column_format_named(output.settings.text("format").value_or(
                                        format_by_extension(output.place->text).value_or("")));
}

std::vector<Undelivered> publish_what_is_left(const std::string& output, const Snapshot& saved,
                                              StateStore& store) {
  Spool spool(output);
  spool.restore({store, {}, &saved});
  spool.publish_all();
  return {};
}

}  // namespace
}  // namespace whilst::serve

namespace whilst {

Connector rolling_connector() {
  return {.name = "rolling",
          .claims = serve::is_rolled,
          .make_sink = make_endpoint<serve::RollingSink, SinkContext>,
          .abandon = serve::publish_what_is_left,
          .writes_folders = true};
}

}  // namespace whilst
