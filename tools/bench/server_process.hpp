#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <span>
#include <string>

namespace whilst::bench {

/// A TCP socket on loopback, which never waits once it is connected.
class Socket {
 public:
  static Socket connect(std::uint16_t port);
  /// At a port that the system chooses.
  static Socket listen();
  /// The two ends of a new connection.
  static std::pair<Socket, Socket> pair();
  Socket(Socket&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Socket();

  int number() const { return number_; }
  std::uint16_t port() const;
  /// How many bytes there was room for. Nothing if the peer has gone.
  std::optional<std::size_t> send(std::string_view bytes) const;
  /// The same, for those that have come.
  std::optional<std::size_t> receive(std::span<char> room) const;
  /// Sends all of `request`, and waits until the reply ends with `ending` or the peer closes.
  std::string ask(std::string_view request, std::string_view ending = {}) const;

 private:
  Socket();

  int number_;
};

/// A new folder among the system's temporary files, which goes with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string text_of(const std::string& file);

/// `whilst serve`, from beside this program, with HTTP at a free port.
class ServerProcess {
 public:
  /// Returns when it is ready.
  explicit ServerProcess(const std::string& script, std::vector<std::string> flags = {});
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  /// Kills it, if it is still running.
  ~ServerProcess();

  /// Shuts it down, and throws unless that goes well.
  void stop();

  void hang_up() const;
  /// Of the input or output with that name.
  std::uint16_t port(const std::string& name) const;
  /// Returns once the server counts it.
  Socket subscribe(const std::string& output) const;
  nlohmann::json status() const;
  std::string log() const;
  double resident_mebibytes() const;

 private:
  std::uint16_t port_after(const std::string& owner) const;

  int log_;
  pid_t pid_ = 0;
};

}  // namespace whilst::bench
