#include "server_process.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>
#include <whilst/error.hpp>

namespace whilst::bench {
namespace {

constexpr std::chrono::milliseconds kPollPeriod(2);

void check(bool is_fine, const char* action) {
  if (!is_fine) throw std::system_error(errno, std::generic_category(), action);
}

sockaddr loopback(std::uint16_t port) {
  return std::bit_cast<sockaddr>(sockaddr_in{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}});
}

std::optional<std::size_t> count_or_gone(ssize_t count) {
  if (count > 0) return static_cast<std::size_t>(count);
  return count < 0 && errno == EAGAIN ? std::optional<std::size_t>(0) : std::nullopt;
}

}  // namespace

std::string text_of(const std::string& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "whilst-bench-XXXXXX";
  check(::mkdtemp(pattern.data()) != nullptr, "mkdtemp");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Socket::Socket() : number_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const int on = 1;
  check(::setsockopt(number_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "socket");
}

Socket::~Socket() {
  if (number_ >= 0) ::close(number_);
}

Socket Socket::connect(std::uint16_t port) {
  Socket socket;
  const sockaddr endpoint = loopback(port);
  check(::connect(socket.number_, &endpoint, sizeof endpoint) == 0, "connect");
  return socket;
}

Socket Socket::listen() {
  Socket socket;
  const sockaddr endpoint = loopback(0);
  check(::bind(socket.number_, &endpoint, sizeof endpoint) == 0 && ::listen(socket.number_, 1) == 0,
        "listen");
  return socket;
}

std::pair<Socket, Socket> Socket::pair() {
  Socket far = listen();
  Socket near = connect(far.port());
  // It has the listener's options.
  const int accepted = ::accept4(far.number_, nullptr, nullptr, SOCK_CLOEXEC);
  check(accepted >= 0, "accept");
  ::close(std::exchange(far.number_, accepted));
  return {std::move(near), std::move(far)};
}

std::uint16_t Socket::port() const {
  sockaddr endpoint{};
  socklen_t size = sizeof endpoint;
  ::getsockname(number_, &endpoint, &size);
  return ntohs(std::bit_cast<sockaddr_in>(endpoint).sin_port);
}

std::optional<std::size_t> Socket::send(std::string_view bytes) const {
  if (bytes.empty()) return 0;
  return count_or_gone(::send(number_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

std::optional<std::size_t> Socket::receive(std::span<char> room) const {
  return count_or_gone(::recv(number_, room.data(), room.size(), MSG_DONTWAIT));
}

std::string Socket::ask(std::string_view request, std::string_view ending) const {
  constexpr int kPatienceMilliseconds = 60'000;
  check(::send(number_, request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request),
        "send");
  std::string reply;
  std::array<char, 4096> room{};
  while (ending.empty() || !reply.ends_with(ending)) {
    pollfd readable{number_, POLLIN, 0};
    if (::poll(&readable, 1, kPatienceMilliseconds) == 0)
      throw RunError("the server does not answer");
    const std::optional<std::size_t> count = receive(room);
    if (!count) break;
    reply.append(room.data(), *count);
  }
  return reply;
}

ServerProcess::ServerProcess(const std::string& script, std::vector<std::string> flags)
    : log_(::memfd_create("log", MFD_CLOEXEC)) {
  std::vector<std::string> words = std::move(flags);
  words.insert(words.begin(),
               {std::filesystem::read_symlink("/proc/self/exe").replace_filename("whilst"), "serve",
                "--http", "0", "-q", script});
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::array<char*, 1> environment{};
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, log_, STDERR_FILENO);
  errno =
      ::posix_spawn(&pid_, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  ::posix_spawn_file_actions_destroy(&actions);
  check(errno == 0, arguments[0]);
  while (log().find("whilst: ready\n") == std::string::npos) {
    if (::waitpid(pid_, nullptr, WNOHANG) != 0)
      throw RunError("the server did not start: " + log());
    std::this_thread::sleep_for(kPollPeriod);
  }
}

ServerProcess::~ServerProcess() {
  if (pid_ != 0 && ::kill(pid_, SIGKILL) == 0) ::waitpid(pid_, nullptr, 0);
  ::close(log_);
}

void ServerProcess::hang_up() const { ::kill(pid_, SIGHUP); }

void ServerProcess::stop() {
  int status = 0;
  ::kill(pid_, SIGTERM);
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  if (status != 0) throw RunError("the server did not stop cleanly: " + log());
}

std::string ServerProcess::log() const { return text_of(fmt::format("/proc/self/fd/{}", log_)); }

std::uint16_t ServerProcess::port(const std::string& name) const { return port_after(name + '`'); }

std::uint16_t ServerProcess::port_after(const std::string& owner) const {
  const std::string text = log();
  const std::size_t end = text.find('\n', text.find(owner + " listens at"));
  return static_cast<std::uint16_t>(std::stoi(text.substr(text.rfind(':', end) + 1)));
}

Socket ServerProcess::subscribe(const std::string& output) const {
  const auto subscribers = [&] { return status()["outputs"][output]["subscribers"]; };
  const nlohmann::json before = subscribers();
  Socket socket = Socket::connect(port(output));
  while (subscribers() == before) std::this_thread::sleep_for(kPollPeriod);
  return socket;
}

nlohmann::json ServerProcess::status() const {
  const std::string reply = Socket::connect(port_after("HTTP")).ask("GET /status HTTP/1.0\r\n\r\n");
  return nlohmann::json::parse(reply.substr(reply.find("\r\n\r\n")));
}

double ServerProcess::resident_mebibytes() const {
  constexpr std::string_view kField = "VmRSS:";
  const std::string figures = text_of(fmt::format("/proc/{}/status", pid_));
  return std::stod(figures.substr(figures.find(kField) + kField.size())) / 1024;
}

}  // namespace whilst::bench
