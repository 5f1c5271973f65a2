#include "adapters/connectors/socket/senders.hpp"

#include <fmt/core.h>

#include "adapters/connectors/socket/line_connection.hpp"
#include "adapters/live/limits.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

class Sender : public LineConnection {
 public:
  Sender(Arrival arrival, const SocketInput& input)
      : LineConnection(std::move(arrival)), input_(input) {}

 private:
  void on_admitted() override {
    reset_on_close(true);
    records_.emplace(
        context(), input_,
        RecordStream::Options{.sender = peer(), .on_sync = std::bind_front(&Sender::ack, this)});
  }

  void on_text(std::string_view text) override {
    const bool continues_line =
        records_->is_within_line() && text.find('\n') == std::string_view::npos;
    records_->take(text);
    if (records_->is_turned_away()) {
      turn_away();
      return;
    }
    set_known(records_->records() > 0);
    if (!records_->is_within_line()) {
      expect_nothing();
    } else if (!continues_line) {
      expect_end_of_line();
    }
    records_->pace(*this);
  }

  /// A script may take a clean close for an ack, so only this gives one.
  void on_text_end() override {
    expect_nothing();
    records_->end();
    const auto close_cleanly = [this](Connection& /*alive*/) {
      reset_on_close(false);
      finish();
    };
    records_->after_all_kept(if_alive(close_cleanly)) ? records_->close() : turn_away();
  }

  void turn_away() {
    context().log.say_sparingly(listener().owner() + " stopping",
                                fmt::format("{}: turned {} away, since the server is stopping",
                                            listener().owner(), peer()));
    send(make_chunk("{\"$error\":\"the server is stopping; send again what has had no ack\"}\n"),
         SIZE_MAX);
    close();
  }

  void on_close() override {
    if (records_) records_->close();
  }

  void ack(const std::string& id) {
    records_->after_all_kept(if_alive([id](Connection& self) {
      self.send(make_chunk(fmt::format("{{\"$ack\":{}}}\n", id)), kMostUnreadReplyBytes);
    }));
  }

  const SocketInput& input_;
  std::optional<RecordStream> records_;
};

}  // namespace

std::shared_ptr<Connection> make_sender(Arrival arrival, const SocketInput& input) {
  return std::make_shared<Sender>(std::move(arrival), input);
}

DatagramInput::DatagramInput(const Context& context, const SocketInput& input,
                             const net::Address& address)
    : context_(context),
      input_(input),
      socket_(context.network, address),
      counts_{socket_.address().text()} {
  socket_.await([this] { receive(); });
}

void DatagramInput::tick() {
  const std::uint64_t before = std::exchange(counts_.dropped, socket_.dropped());
  if (counts_.dropped == before) return;
  complain(fmt::format("datagrams came faster than they were taken in: {} lost so far",
                       counts_.dropped));
}

void DatagramInput::receive() {
  constexpr int kMostAtOnce = 256;
  constexpr std::size_t kMostBytesAtOnce = std::size_t{64} * 1024;
  std::string lines;
  for (int count = 0; count < kMostAtOnce && lines.size() < kMostBytesAtOnce; ++count) {
    const std::optional<std::string_view> datagram = socket_.receive();
    if (!datagram) break;
    add(*datagram, lines);
  }
  if (!records_) records_.emplace(context_, input_, RecordStream::Options{counts_.address});
  const auto go_on = [this] { socket_.await([this] { receive(); }); };
  try {
    records_->take(lines);
    if (records_->is_turned_away()) complain("datagrams are lost, since the server is stopping");
    if (!records_->is_full() || !records_->after_all_sent(go_on)) go_on();
  } catch (const Error& error) {
    complain(error.what());
    records_.reset();
    go_on();
  }
}

void DatagramInput::add(std::string_view datagram, std::string& lines) {
  ++counts_.received;
  const std::string_view first = datagram.substr(0, datagram.find('\n'));
  if (context_.access.needs_token(address()) && !context_.access.is_token_line(first)) {
    ++counts_.refused;
    complain(fmt::format("a datagram from {} does not begin with the token", socket_.sender()));
    return;
  }
  if (offers_token(first)) datagram.remove_prefix(first.size());
  lines += datagram;
  if (!datagram.ends_with('\n')) lines += '\n';
}

void DatagramInput::complain(std::string_view problem) const {
  const std::string owner = "input " + quote(input_.name());
  context_.log.say_sparingly(owner + " datagram", fmt::format("{}: {}", owner, problem));
}

}  // namespace whilst::serve
