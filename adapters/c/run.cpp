#include "adapters/c/batches.hpp"
#include "adapters/c/calls.hpp"
#include "adapters/formats/reject_line.hpp"

using namespace whilst;

struct whilst_run {
  whilst_run(const whilst_query* query, std::optional<hosted::Run::Share> share)
      : run(c::source_of(query), share) {
    for (OutputFormat& format : run.script().outputs()) encoders_.push_back(format.make_encoder());
  }

  const whilst_result* take() {
    using Run = hosted::Run;
    constexpr std::array kRejects = {WHILST_RESULT_BAD_RECORD, WHILST_RESULT_LATE_RECORD,
                                     WHILST_RESULT_ADJUSTED_RECORD};
    taken_ = run.take();
    if (!taken_) return nullptr;
    result_ = std::visit(
        Overloaded{[&](const Run::Events& events) {
                     return whilst_result{WHILST_RESULT_EVENTS, events.output,
                                          &view_.emplace(events.batch).get(), 0};
                   },
                   [](Run::Cti cti) {
                     return whilst_result{WHILST_RESULT_CTI, cti.output, nullptr, cti.time};
                   },
                   [&](const Reject& reject) {
                     return whilst_result{kRejects.at(static_cast<std::size_t>(reject.kind)), 0,
                                          nullptr, 0};
                   }},
        *taken_);
    return &result_;
  }

  whilst_bytes text() {
    if (!taken_) throw QueryError("no result has been taken");
    text_.clear();
    if (const auto* events = std::get_if<hosted::Run::Events>(&*taken_))
      encoders_[events->output]->write(events->batch, text_);
    if (const auto* reject = std::get_if<Reject>(&*taken_)) append(text_, reject_line(*reject));
    return {text_.data(), text_.size()};
  }

  DataFrame frame() {
    const RecordLayout& layout = run.script().outputs()[events().output].layout();
    return {layout.columns, layout.time_kind, layout.shape, {&events().batch, 1}};
  }

  const hosted::Run::Events& events() const {
    const auto* taken = taken_ ? std::get_if<hosted::Run::Events>(&*taken_) : nullptr;
    if (taken == nullptr) throw QueryError("no events have been taken");
    return *taken;
  }

  hosted::Run run;
  std::string saved;

 private:
  std::vector<std::unique_ptr<Encoder>> encoders_;
  std::optional<hosted::Run::Result> taken_;
  std::optional<c::BatchView> view_;
  whilst_result result_{};
  Buffer<char> text_;
};

struct whilst_snapshot {
  hosted::Run::Snapshot copy;
  std::string bytes{};
};

hosted::Script& c::script_of(whilst_run* run) { return run->run.script(); }

const EventBatch& c::taken_events(const whilst_run* run) { return run->events().batch; }

whilst_error* whilst_run_new(const whilst_query* query, whilst_run** run) {
  return c::guarded([&] {
    c::given(run, "the place for the run") = nullptr;
    *run = new whilst_run(query, std::nullopt);
  });
}

whilst_error* whilst_run_new_groups(const whilst_query* query, size_t key_groups, size_t first,
                                    size_t count, whilst_run** run) {
  return c::guarded([&] {
    c::given(run, "the place for the run") = nullptr;
    *run = new whilst_run(query, hosted::Run::Share{key_groups, first, count});
  });
}

void whilst_run_free(whilst_run* run) { delete run; }

whilst_error* whilst_run_push(whilst_run* run, size_t input, const whilst_batch* batch) {
  return c::guarded([&] {
    hosted::Run& own = c::given(run, "the run").run;
    own.push(input, c::read_batch(own.script(), input, c::given(batch, "the batch")));
  });
}

whilst_error* whilst_run_push_arrow(whilst_run* run, size_t input, ArrowSchema* schema,
                                    ArrowArray* batch) {
  return c::guarded([&] {
    const DataFrame frame(&c::given(schema, "the schema"), &c::given(batch, "the batch"));
    hosted::Run& own = c::given(run, "the run").run;
    own.push(input, c::read_frame(own.script(), input, frame));
  });
}

whilst_error* whilst_run_push_arrow_stream(whilst_run* run, size_t input,
                                           ArrowArrayStream* stream) {
  return c::guarded([&] {
    const DataFrame frame(&c::given(stream, "the stream"));
    hosted::Run& own = c::given(run, "the run").run;
    own.push(input, c::read_frame(own.script(), input, frame));
  });
}

whilst_error* whilst_run_push_parcel(whilst_run* run, whilst_bytes parcel) {
  return c::guarded([&] { c::given(run, "the run").run.push_parcel(c::view_of(parcel)); });
}

whilst_error* whilst_run_push_cti(whilst_run* run, size_t input, int64_t cti) {
  return c::guarded([&] {
    hosted::Run& own = c::given(run, "the run").run;
    if (input != WHILST_EVERY_INPUT) {
      own.push_cti(input, cti);
      return;
    }
    for (std::size_t each = 0; each < own.script().inputs().size(); ++each) own.push_cti(each, cti);
  });
}

whilst_error* whilst_run_take(whilst_run* run, const whilst_result** result) {
  return c::guarded([&] {
    c::given(result, "the place for the result") = nullptr;
    *result = c::given(run, "the run").take();
  });
}

whilst_error* whilst_run_result_text(whilst_run* run, whilst_bytes* text) {
  return c::guarded(
      [&] { c::given(text, "the place for the text") = c::given(run, "the run").text(); });
}

whilst_error* whilst_run_result_arrow(whilst_run* run, ArrowSchema* schema, ArrowArray* batch) {
  return c::guarded([&] {
    c::given(run, "the run")
        .frame()
        .to_arrow(0, &c::given(schema, "the place for the schema"),
                  &c::given(batch, "the place for the batch"));
  });
}

whilst_error* whilst_run_save(whilst_run* run, size_t key_group, whilst_bytes* state) {
  return c::guarded([&] {
    whilst_run& own = c::given(run, "the run");
    own.saved = own.run.snapshot(key_group).to_bytes();
    c::given(state, "the place for the state") = c::bytes_of(own.saved);
  });
}

whilst_error* whilst_run_restore(whilst_run* run, size_t key_group, whilst_bytes state) {
  return c::guarded([&] { c::given(run, "the run").run.restore(key_group, c::view_of(state)); });
}

whilst_error* whilst_run_snapshot(whilst_run* run, size_t key_group, whilst_snapshot** snapshot) {
  return c::guarded([&] {
    c::given(snapshot, "the place for the snapshot") = nullptr;
    *snapshot = new whilst_snapshot{c::given(run, "the run").run.snapshot(key_group)};
  });
}

whilst_error* whilst_snapshot_to_bytes(whilst_snapshot* snapshot, whilst_bytes* state) {
  return c::guarded([&] {
    whilst_snapshot& own = c::given(snapshot, "the snapshot");
    own.bytes = own.copy.to_bytes();
    c::given(state, "the place for the state") = c::bytes_of(own.bytes);
  });
}

void whilst_snapshot_free(whilst_snapshot* snapshot) { delete snapshot; }
