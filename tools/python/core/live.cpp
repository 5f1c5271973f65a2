// A live runtime on a thread of its own.

#include <thread>
#include <whilst/runtime.hpp>

#include "adapters/connectors/columns/send_frame.hpp"
#include "adapters/formats/arrow/export.hpp"
#include "adapters/job/host_input.hpp"
#include "adapters/job/job.hpp"
#include "tools/python/core/core.hpp"

namespace whilst::python {
namespace {

/// Calls a method of Python's side, from the runtime's thread.
template <class... Args>
void tell(const Shared& listener, const char* method, const Args&... args) {
  const nb::gil_scoped_acquire gil;
  try {
    listener->attr(method)(args...);
  } catch (const nb::python_error& error) {
    throw RunError(nb::cast<std::string>(listener->attr("on_exception")(error.value())));
  }
}

class ListenerSink : public Sink {
 public:
  ListenerSink(OutputFormat format, Shared listener)
      : Sink(format), layout_(format.layout()), listener_(std::move(listener)) {}

  Subscriber subscriber() override {
    return {[name = name().text, layout = layout_, listener = listener_](const EventBatch& events) {
      tell(listener, "on_events", name,
           frame_of(schema_of(layout), layout.fields(events), events.size()),
           layout.leading_names());
    }};
  }

 private:
  RecordLayout layout_;
  Shared listener_;
};

/// The GIL guards the producers, none of which waits.
class Live {
 public:
  Live(const Script& script, nb::object listener, std::shared_ptr<ManualClock> clock,
       const std::optional<nb::bytes>& restore, std::size_t threads)
      : listener_(shared(std::move(listener))), job_(script.source, script.bindings) {
    job_.bind({.make_source = make_source, .make_sinks = std::bind_front(&Live::make_sinks, this)});
    RuntimeOptions options{.threads = threads, .clock = std::move(clock), .reloadable = false};
    if (restore) options.restore = Checkpoint::from_bytes({restore->c_str(), restore->size()});
    options.on_reject = [own = listener_](const Reject& reject) {
      tell(own, "on_notice", reject.message());
    };
    options.on_error = [own = listener_](const std::exception& error) {
      tell(own, "on_failure", std::string(error.what()));
    };
    const nb::gil_scoped_release no_gil;
    runtime_.emplace(own_loop, job_.query(), std::move(options));
  }
  Live(const Live&) = delete;
  Live& operator=(const Live&) = delete;
  ~Live() {
    const nb::gil_scoped_release no_gil;
    producers_.clear();
    runtime_.reset();
  }

  Runtime& runtime() { return *runtime_; }

  std::vector<std::string> outputs() const {
    std::vector<std::string> names;
    for (const auto& sink : job_.sinks()) names.push_back(sink->name().text);
    return names;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> messages;
    for (const Warning& warning : runtime_->plan().warnings()) messages.push_back(warning.message);
    return messages;
  }

  BatchProducer& producer(const std::string& input) {
    const std::string key = lower_case(input);
    if (!producers_.contains(key))
      producers_.emplace(key, runtime_->producer(input, {.when_full = WhenFull::exceed}));
    return producers_.at(key);
  }

  /// All of it, or none if a row is bad. False if the input takes no more.
  bool send(const std::string& input, const DataFrame& frame) {
    BatchProducer& to = producer(input);
    std::vector<Entry::Body> bodies;
    decode_frame(frame, detail::input_of(to), [&](Entry::Body body, const std::string& /*copies*/) {
      if (const auto* bad = std::get_if<Entry::BadRecord>(&body))
        throw RejectError({.input = input, .line = bad->origin.line, .reason = bad->reason});
      bodies.push_back(std::move(body));
    });
    return std::ranges::all_of(bodies, [&](Entry::Body& body) {
      return send_to(to, std::move(body), {}) == SendResult::queued;
    });
  }

 private:
  static std::shared_ptr<Source> make_source(sql::Declaration declared) {
    InputOptions options = read_host_options(declared);
    options.progress = Progress::shared;
    return std::make_shared<HostSource>(std::move(declared), std::move(options));
  }

  Job::Sinks make_sinks(sql::BoundOutput output, std::span<const sql::BoundOutput> /*all*/) {
    drop_options_of_place(output.declaration);
    return {std::make_shared<ListenerSink>(
        OutputFormat(std::move(output), {&job_.extensions(), Shape::edge, "", false}), listener_)};
  }

  Shared listener_;
  Job job_;
  std::optional<Runtime> runtime_;
  std::map<std::string, BatchProducer> producers_;
};

nb::bytes checkpoint(Live& live) {
  std::string bytes;
  {
    const nb::gil_scoped_release no_gil;
    bytes = live.runtime().checkpoint().to_bytes();
  }
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

void add_live(nb::module_& module) {
  nb::class_<ManualClock>(module, "ManualClock")
      .def("__init__",
           [](ManualClock* self, Time start) { new (self) ManualClock(to_timestamp(start)); })
      .def("advance", [](ManualClock& clock, Time length) { clock.advance(Duration(length)); })
      .def("now", [](const ManualClock& clock) { return to_time(clock.now()); });

  const nb::call_guard<nb::gil_scoped_release> no_gil;
  nb::class_<Live>(module, "Live")
      .def(nb::init<const Script&, nb::object, std::shared_ptr<ManualClock>,
                    const std::optional<nb::bytes>&, std::size_t>(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("outputs", &Live::outputs)
      .def("warnings", &Live::warnings)
      .def("send", &Live::send)
      .def("is_full",
           [](Live& live, const std::string& input) {
             return live.producer(input).is_full() && !live.runtime().is_over();
           })
      .def("cti", [](Live& live, const std::string& input,
                     Time time) { return live.producer(input).cti(time) == SendResult::queued; })
      .def("checkpoint", checkpoint)
      .def(
          "drain", [](Live& live) { live.runtime().drain(); }, no_gil)
      .def(
          "end_inputs", [](Live& live) { live.runtime().end_inputs(); }, no_gil)
      .def(
          "shut_down", [](Live& live) { live.runtime().shut_down(); }, no_gil)
      .def(
          "stop", [](Live& live) { live.runtime().stop(); }, no_gil)
      .def("wait", [](Live& live) { live.runtime().wait(); }, no_gil);
}

}  // namespace whilst::python
