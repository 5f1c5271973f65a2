// The requests that a server answers on threads of their own.

#include "adapters/server/server.hpp"
#include "adapters/server/views.hpp"
#include "engine/runtime/between_steps.hpp"

namespace whilst::serve {

Routes::Task Server::task_on(Worker& worker, std::function<Reply()> work) {
  return [this, &worker, work = std::move(work)](const std::function<void(const Reply&)>& done) {
    if (worker.waiting == kMostWaitingRequests) {
      network_.post([done] { done(error_reply(429, "too many such requests are waiting")); });
      return;
    }
    ++worker.waiting;
    // Only the network's thread may let go of a connection.
    const auto slot = std::make_shared<std::function<void(const Reply&)>>(done);
    worker.thread.post([this, &worker, work, slot] {
      Reply reply{};
      try {
        reply = work();
      } catch (const QueryError& error) {
        reply = error_reply(400, error.what());
      } catch (const std::exception& error) {
        reply = error_reply(is_ending_ ? 503 : 500, error.what());
      }
      network_.post([&worker, slot, reply = std::move(reply)] {
        --worker.waiting;
        std::exchange(*slot, nullptr)(reply);
      });
    });
  };
}

std::shared_ptr<ServedJob> Server::current_job() {
  const std::scoped_lock lock(mutex_);
  return job_;
}

Reply Server::view(const std::string& name, const Parameters& parameters) {
  const std::shared_ptr<const Job> job = current_job()->shared_job();
  return Views(*job, runtime_, coordinator_.recorder(), fill_options(),
               [this] { coordinator_.store_ticks(); })
      .answer(name, parameters);
}

Reply Server::why(const Parameters& question) {
  record::Recorder* recorder = coordinator_.recorder();
  if (recorder == nullptr || !options_.explain_why)
    return error_reply(409, "it answers from a recording, so the server needs --record FOLDER");
  detail::between_steps(runtime_, [this](const QueryRun& /*run*/) { coordinator_.store_ticks(); });
  recorder->writer().sync();
  const SourceText script = current_job()->job().program().source();
  return {200, options_.explain_why(script, question, [this] { check_is_running(); })};
}

}  // namespace whilst::serve
