// Runs to the end of the inputs: for their results, for a timeline, or for `why`.

#include <mutex>

#include "tools/ask/ask.hpp"
#include "tools/python/core/core.hpp"

namespace whilst::python {
namespace {

/// It is no std::exception, so that a run does not take it for a reason to start again.
struct Interrupted {
  std::exception_ptr cause;
};

class Run {
 public:
  Run(Script script, const std::vector<std::tuple<std::string, DataFrame, std::string>>& frames,
      std::optional<std::size_t> threads, const std::optional<std::string>& memory_limit,
      nb::object on_progress)
      : script_(std::move(script)), on_progress_(shared(std::move(on_progress))) {
    for (const auto& [name, frame, index] : frames) setup_.frames.push_back({name, frame, index});
    setup_.threads = threads;
    Settings settings;
    const Location at = Location::of_argument("memory_limit:", memory_limit.value_or(""));
    if (memory_limit) settings.add({"memory_limit", *memory_limit, at, at});
    setup_.memory_limit = settings.bytes("memory_limit");
    setup_.observer = {std::bind_front(&Run::note, this),
                       std::bind_front(&Run::show_progress, this)};
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() = default;

  nb::tuple results() {
    std::vector<std::tuple<std::string, DataFrame, std::vector<std::string>>> outputs;
    setup_.on_frame = [&](const OutputFormat& output, DataFrame frame) {
      outputs.emplace_back(output.name().text, std::move(frame), output.layout().leading_names());
    };
    BatchOptions options;
    options.on_reject = [&, count = 0](const Reject& reject) mutable {
      constexpr int kMostShown = 5;
      if (++count <= kMostShown) note(reject.message());
    };
    const Stats stats =
        without_gil([&] { return run_batch(script_.source, script_.bindings, setup_, options); });
    std::uint64_t left_out = stats.bad_rows;
    for (const InputStats& input : stats.inputs) left_out += input.bad + input.late;
    return nb::make_tuple(outputs, left_out);
  }

  nb::str timeline() {
    setup_.names_views = true;
    setup_.writes_results = false;
    std::string page;
    without_gil([&] {
      return BatchJob(script_.source, script_.bindings, setup_)
          .run({.on_timeline = [&](std::string text) { page = std::move(text); }});
    });
    return to_str(page);
  }

  nb::str why(const std::optional<std::string>& output, const std::optional<std::string>& at,
              const std::optional<std::string>& where, std::size_t limit) {
    Question question{.limit = limit};
    if (output) question.output = {*output, Location::of_argument("output:", *output)};
    if (at) question.at = {*at, Location::of_argument("at:", *at)};
    if (where) question.where = SourceText{"where", *where};
    Stats stats;
    return to_str(without_gil(
        [&] { return text_of(ask(question, script_.source, script_.bindings, setup_, stats)); }));
  }

  nb::list notices() const {
    nb::list all;
    for (const std::string& notice : notices_) all.append(to_str(notice));
    return all;
  }

 private:
  template <class Action>
  static std::invoke_result_t<Action> without_gil(Action action) {
    try {
      const nb::gil_scoped_release no_gil;
      return action();
    } catch (const Interrupted& interrupted) {
      std::rethrow_exception(interrupted.cause);
    }
  }

  void note(const std::string& notice) {
    const std::scoped_lock lock(mutex_);
    notices_.push_back(notice);
  }

  /// Python handles its signals in this call.
  void show_progress(const ReadProgress& progress) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_progress_) return;
    next_progress_ = now + kProgressPeriod;
    const nb::gil_scoped_acquire gil;
    try {
      (*on_progress_)(progress.bytes, progress.total_bytes);
    } catch (const nb::python_error&) {
      throw Interrupted{std::current_exception()};  // NOLINT(bugprone-std-exception-baseclass)
    }
  }

  static constexpr std::chrono::milliseconds kProgressPeriod{90};

  Script script_;
  Shared on_progress_;
  BatchSetup setup_{.observer = {}};
  std::chrono::steady_clock::time_point next_progress_ =
      std::chrono::steady_clock::now() + kProgressPeriod;
  std::mutex mutex_;
  std::vector<std::string> notices_;
};

}  // namespace

void add_runs(nb::module_& module) {
  nb::class_<Run>(module, "Run")
      .def(nb::init<Script, const std::vector<std::tuple<std::string, DataFrame, std::string>>&,
                    std::optional<std::size_t>, const std::optional<std::string>&, nb::object>(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("results", &Run::results)
      .def("timeline", &Run::timeline)
      .def("why", &Run::why, nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("notices", &Run::notices);
}

}  // namespace whilst::python
