#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <whilst/clock.hpp>

#include "adapters/server/server_options.hpp"
#include "tests/live/sockets.hpp"

namespace whilst::serve {
class Server;
}

namespace whilst::test {

using namespace std::chrono_literals;

/// A server in this process, in a folder of its own, whose clock stands at 2026-01-01T00:00:00Z
/// until it is moved.
class Served : public testing::Test {
 protected:
  Served();
  ~Served() override;

  /// `addresses` replace the places of inputs, as -i does.
  void start(const std::string& sql, const std::map<std::string, std::string>& addresses = {});
  /// For the next reload.
  void edit(const std::string& sql);
  /// Edits the script, and asks for a reload. Gives the reply's JSON at that pointer.
  std::string reload(const std::string& sql, const std::string& pointer = {});
  /// Shuts down, as a signal makes it.
  Stats stop();
  /// For one that stops by itself.
  Stats wait();
  /// Ends it with no shutdown, and so with no last checkpoint.
  void crash();
  /// With no server, only the clock moves.
  void pass(Duration length);
  /// For what the server has no way to acknowledge. Throws if it does not come true.
  void await(const std::function<bool()>& condition);
  void await_log(std::string_view part);

  /// Of an input or an output. With no name, the HTTP address.
  net::Address address(std::string_view name = {}) const;
  Socket connect(std::string_view name = {}) const { return Socket(address(name)); }
  /// Returns once the server counts it.
  Socket subscribe(const std::string& output);
  /// `fields` are header lines, each with its end.
  HttpMessage request(std::string_view method_and_path, std::string_view body = {},
                      std::string_view fields = {}) const;
  /// The JSON at that pointer into /status, once the server has caught up.
  std::string status(const std::string& pointer);
  std::string log() const;
  /// Moves the clock until one is due, and waits for it.
  void await_checkpoint();

  /// What `run --replay` writes for the script's only output, as JSON Lines.
  std::string replay(const std::string& sql, std::string_view recording);

  std::string path(std::string_view file) const { return (folder_ / file).string(); }
  void write(std::string_view file, std::string_view text) const;
  std::string read(std::string_view file) const;
  static std::string source(std::string_view file);
  static std::string sample(std::string_view file);
  /// Runs it with bash in the folder, and gives its standard output and error.
  std::string shell(const std::string& command) const;

  serve::ServerOptions options_;

 private:
  std::filesystem::path folder_;
  std::shared_ptr<ManualClock> clock_;
  mutable std::mutex mutex_;
  std::string log_;
  std::string script_;
  std::unique_ptr<serve::Server> server_;
};

std::size_t count_in(std::string_view text, std::string_view part);
std::string repeated(std::string_view text, std::size_t times);

}  // namespace whilst::test
