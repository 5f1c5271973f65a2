// A server's output of Parquet or Arrow, which is a folder that gains a file now and then.

#include "adapters/connectors/rolling/spool.hpp"
#include "adapters/formats/registry.hpp"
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
        target_(pack(Spool::Target{folder_, FolderLayout::of(context.format, declared.settings)})),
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
    dynamic_cast<RollingSink&>(next).make_folder();
    return true;
  }
  /// The next one gets the results from now on.
  void become(Endpoint& next) override {
    auto& sink = dynamic_cast<RollingSink&>(next);
    sink.spool_ = spool_;
    period_ = sink.period_;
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
  void finish() override { spool_->seal(); }

 private:
  void make_folder() const {
    arrow_library();
    store::Disk disk;
    store::make_folders(disk, folder_);
  }

  RecordLayout layout_;
  std::filesystem::path folder_;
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
