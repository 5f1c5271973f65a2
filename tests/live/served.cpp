#include "tests/live/served.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "adapters/batch/batch_job.hpp"
#include "adapters/server/server.hpp"

namespace whilst::test {

Served::Served()
    : clock_(
          std::make_shared<ManualClock>(std::chrono::sys_days(std::chrono::year(2026) / 1 / 1))) {
  std::string pattern = std::filesystem::temp_directory_path() / "whilst-XXXXXX";
  folder_ = ::mkdtemp(pattern.data());
  options_.clock = clock_;
  options_.decoding_threads = 3;
  options_.http = {"0", Location::of_argument("--http", "0")};
  options_.log = [this](const std::string& line) {
    const std::scoped_lock lock(mutex_);
    log_ += line + '\n';
  };
  options_.read_script = [this] {
    const std::scoped_lock lock(mutex_);
    return SourceText{"query", script_, folder_};
  };
}

Served::~Served() {
  server_.reset();
  std::filesystem::remove_all(folder_);
}

void Served::start(const std::string& sql, const std::map<std::string, std::string>& addresses) {
  Bindings bindings;
  for (const auto& [name, place] : addresses)
    bindings.inputs.push_back({name, {place, Location::of_argument("-i", place)}});
  server_.reset();
  edit(sql);
  server_ = std::make_unique<serve::Server>(options_.read_script(), bindings, options_);
}

void Served::edit(const std::string& sql) {
  const std::scoped_lock lock(mutex_);
  script_ = sql;
}

std::string Served::reload(const std::string& sql, const std::string& pointer) {
  pass(0s);
  edit(sql);
  const auto reply = nlohmann::json::parse(request("POST /reload").body);
  const nlohmann::json::json_pointer place(pointer);
  return (reply.contains(place) ? reply.at(place) : reply).dump();
}

Stats Served::stop() {
  server_->stop();
  return wait();
}

Stats Served::wait() { return std::exchange(server_, nullptr)->wait(); }

void Served::pass(Duration length) {
  clock_->advance(length);
  if (server_) server_->catch_up();
}

void Served::crash() { server_.reset(); }

void Served::await_checkpoint() {
  const std::string before = status("/checkpoints/count");
  pass(options_.checkpoint_period);
  await([&] { return status("/checkpoints/count") != before; });
}

void Served::await(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  for (pass(0s); !condition(); pass(0s)) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error("it never came true; the log has:\n" + log());
  }
}

void Served::await_log(std::string_view part) {
  await([&] { return count_in(log(), part) > 0; });
}

net::Address Served::address(std::string_view name) const {
  return std::ranges::find(server_->listening(), name, &serve::Listening::name)->address;
}

Socket Served::subscribe(const std::string& output) {
  const std::string pointer = "/outputs/" + output + "/subscribers";
  const std::string before = status(pointer);
  Socket socket = connect(output);
  await([&] { return status(pointer) != before; });
  return socket;
}

HttpMessage Served::request(std::string_view method_and_path, std::string_view body,
                            std::string_view fields) const {
  Socket socket = connect();
  socket.send(fmt::format("{} HTTP/1.1\r\n{}Host: localhost\r\nContent-Length: {}\r\n\r\n{}",
                          method_and_path, fields, body.size(), body));
  return socket.message();
}

std::string Served::status(const std::string& pointer) {
  pass(0s);
  const std::string token = "Authorization: Bearer " + options_.access.token.value_or("") + "\r\n";
  const auto tree = nlohmann::json::parse(request("GET /status", "", token).body);
  return tree.at(nlohmann::json::json_pointer(pointer)).dump();
}

std::string Served::log() const {
  const std::scoped_lock lock(mutex_);
  return log_;
}

std::string Served::replay(const std::string& sql, std::string_view recording) {
  Bindings bindings;
  bindings.outputs.push_back({"", {path("replayed.jsonl"), Location::of_argument("-o", "")}});
  BatchJob({"query", sql, folder_}, bindings, {{}, {options_.log}, path(recording)}).run({});
  return read("replayed.jsonl");
}

void Served::write(std::string_view file, std::string_view text) const {
  std::ofstream(path("being-written")) << text;
  std::filesystem::rename(path("being-written"), path(file));
}

std::string Served::read(std::string_view file) const { return read_whole_file(path(file)); }

std::string Served::source(std::string_view file) {
  return fmt::format("{}/{}", WHILST_SOURCE_DIR, file);
}

std::string Served::sample(std::string_view file) {
  return read_whole_file(source("samples/").append(file));
}

std::string Served::shell(const std::string& command) const {
  write("command.sh", fmt::format("PATH=$PATH:'{}/build/bin'\n{}", WHILST_SOURCE_DIR, command));
  const std::string line = fmt::format("cd '{}' && bash command.sh >said 2>&1", folder_.string());
  std::ignore = std::system(line.c_str());  // NOLINT(concurrency-mt-unsafe): no other thread does.
  return read("said");
}

std::size_t count_in(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace whilst::test
