#include "tools/whilst/serve.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "adapters/io/cores.hpp"
#include "adapters/server/server.hpp"
#include "engine/text/wording.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/report.hpp"
#include "tools/whilst/signals.hpp"
#include "tools/whilst/why.hpp"

namespace whilst::cli {
namespace {

constexpr const char* kTokenVariable = "WHILST_TOKEN";

std::optional<std::string> read_token(const CommandLine& line) {
  const char* variable = std::getenv(kTokenVariable);  // NOLINT(concurrency-mt-unsafe): none sets.
  if (!line.token_file && variable == nullptr) return std::nullopt;
  std::string token = line.token_file ? read_whole_file(*line.token_file) : variable;
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (token.empty() || token.size() > 1024 || !std::ranges::all_of(token, is_plain)) {
    throw QueryError(printable(line.token_file.value_or(kTokenVariable)) +
                     ": a token is 1 to 1024 characters of ASCII, with no spaces; `openssl rand "
                     "-hex 32` makes one");
  }
  return token;
}

serve::ServerOptions read_options(const CommandLine& line, const SourceText& script) {
  // More could not be kept busy by the one that reads.
  constexpr std::size_t kMostDecodingThreads = 4;
  using serve::OnChange;
  const auto on_change = flag_as_setting("--on-change", line.on_change)
                             .choice<OnChange>("--on-change", {{"keep", OnChange::keep},
                                                               {"refuse", OnChange::refuse},
                                                               {"reset", OnChange::reset}});
  const auto period =
      flag_as_setting("--checkpoint-every", line.checkpoint_every).wall_time("--checkpoint-every");
  return {.log = say,
          .plan = {.optimize = !line.no_optimize},
          .batch_size = line.batch_size.value_or(RuntimeOptions().batch_size),
          .threads = line.threads.value_or(1),
          .decoding_threads = std::min(usable_cores(), kMostDecodingThreads),
          .http = read_argument("--http", line.http),
          .access = {read_token(line), line.insecure, line.host_names},
          .certificate_file = line.certificate_file,
          .key_file = line.key_file,
          .rejects = read_argument("--rejects", line.rejects),
          .most_connections = line.most_connections.value_or(serve::kUsualMostConnections),
          .memory_limit = read_memory_limit(line),
          .state = state_folder(line, script),
          .on_change = on_change.value_or(OnChange::keep),
          .checkpoint_period = period.value_or(serve::ServerOptions().checkpoint_period),
          .record = read_record_options(line)};
}

/// The usual limit of 1,024 is for programs that call select.
void allow_many_connections() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

void run_server(const CommandLine& line) {
  const auto began = std::chrono::steady_clock::now();
  allow_many_connections();
  // A server that is starting has nothing to open again.
  std::ignore = std::signal(SIGHUP, SIG_IGN);
  const SourceText script = read_script(line);
  const Bindings bindings = read_bindings(line);
  serve::ServerOptions options = read_options(line, script);
  if (script.is_file) options.read_script = [&line] { return read_script(line); };
  options.explain_why = [&](const SourceText& running, const serve::Parameters& question,
                            const std::function<void()>& check) {
    return answer_why(line, running, bindings, question, check);
  };
  serve::Server server(script, bindings, options);
  const ServerSignals signals([&] { server.stop(); }, [&] { server.reopen(); });
  server.log().say("ready");
  const Stats stats = server.wait();
  RejectReport().summarize(stats, true);
  if (line.stats) print_stats(stats, std::chrono::steady_clock::now() - began);
}

}  // namespace whilst::cli
