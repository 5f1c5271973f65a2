#include "adapters/connectors/socket/senders.hpp"

#include <fmt/core.h>

#include "adapters/connectors/socket/introduction.hpp"
#include "adapters/connectors/socket/line_connection.hpp"
#include "adapters/live/limits.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

class Sender : public LineConnection {
 public:
  Sender(Arrival arrival, Admission admission, TextSource& input)
      : LineConnection(std::move(arrival), admission), input_(input) {}

 private:
  void on_admitted() override {
    reset_on_close(true);
    records_.emplace(
        context(), input_,
        RecordStream::Options{.sender = peer(), .on_sync = std::bind_front(&Sender::ack, this)});
  }

  void on_text(std::string_view text) override {
    if (!opening_) {
      take(text);
    } else if (may_be_unfinished_introduction(opening_->append(text))) {
      if (!trim(*opening_).empty() && !std::exchange(awaits_introduction_, true))
        expect_end_of_line();
    } else {
      take_opening();
    }
  }

  void take_opening() {
    std::string text = *std::exchange(opening_, std::nullopt);
    try {
      if (auto numbering = take_introduction(text)) records_->number(std::move(*numbering));
    } catch (const RunError& error) {
      refuse(Cut::protocol, error.what());
      return;
    }
    take(text);
  }

  void take(std::string_view text) {
    line_begun_ = records_->is_within_line() ? std::optional(records_->line()) : std::nullopt;
    records_->receive(text);
    if (!context().decoders.has_helpers() || !RecordStream::is_flat_out(text)) {
      send_the_rest();
      return;
    }
    awaits_decoders_ = true;
    const auto finish = [this, self = shared_from_this(), resume = pause()] {
      if (std::exchange(awaits_decoders_, false)) attempt([this] { send_the_rest(); });
      resume();
    };
    context().decoders.add([this] { records_->send_blocks(); }, finish);
  }

  void send_the_rest() {
    records_->send_the_rest();
    if (records_->is_turned_away()) {
      turn_away();
      return;
    }
    set_known(records_->records() > 0);
    if (!records_->is_within_line()) {
      expect_nothing();
    } else if (records_->line() != line_begun_) {
      expect_end_of_line();
    }
    records_->pace(*this);
  }

  /// A script may take a clean close for an ack, so only this gives one.
  void on_text_end() override {
    if (opening_) take_opening();
    if (is_refused()) return;
    if (std::exchange(awaits_decoders_, false)) send_the_rest();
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
    if (std::exchange(awaits_decoders_, false)) attempt([this] { records_->send_the_rest(); });
    if (records_) records_->close();
  }

  void ack(const std::string& id) {
    records_->after_all_kept(if_alive([id](Connection& self) {
      self.send(make_chunk(fmt::format("{{\"$ack\":{}}}\n", id)), kMostUnreadReplyBytes);
    }));
  }

  TextSource& input_;
  std::optional<RecordStream> records_;
  /// The line that was unfinished before the latest text.
  std::optional<std::int64_t> line_begun_;
  bool awaits_decoders_ = false;
  /// Until it is known whether the sender has a name.
  std::optional<std::string> opening_ = std::string();
  bool awaits_introduction_ = false;
};

}  // namespace

std::shared_ptr<Connection> make_sender(Arrival arrival, Admission admission, TextSource& input) {
  return std::make_shared<Sender>(std::move(arrival), admission, input);
}

DatagramInput::DatagramInput(const Context& context, TextSource& input, const net::Address& address,
                             const SocketAccess& access)
    : context_(context), input_(input), access_(access), socket_(context.network, address) {
  socket_.await([this] { receive(); });
}

void DatagramInput::report(Report& report) const {
  report.text("/socket/address", address().text());
  report.count("/socket/datagrams", received_, {"input_datagrams_total", "Datagrams received."});
  report.count("/socket/dropped", dropped_,
               {"input_datagrams_dropped_total", "Datagrams that came too fast to be received."});
  report.count("/socket/refused", refused_,
               {"input_datagrams_refused_total", "Datagrams from senders that may not send."});
  report.troubles.push_back(
      {"records_dropped", "datagrams came faster than they were taken in", dropped_});
}

void DatagramInput::tick() {
  const std::uint64_t before = std::exchange(dropped_, socket_.dropped());
  if (dropped_ == before) return;
  complain(fmt::format("datagrams came faster than they were taken in: {} lost so far", dropped_));
}

void DatagramInput::close() {
  socket_.close();
  if (records_) records_->close();
}

void DatagramInput::receive() {
  constexpr std::size_t kMostAtOnce = 256;
  constexpr std::size_t kMostBytesAtOnce = std::size_t{64} * 1024;
  if (!socket_.is_open()) return;
  if (!records_) records_.emplace(context_, input_, RecordStream::Options{address().text()});
  const auto go_on = [this] { socket_.await([this] { receive(); }); };
  try {
    for (std::size_t count = 0, bytes = 0; count < kMostAtOnce && bytes < kMostBytesAtOnce;
         ++count) {
      const std::optional<std::string_view> datagram = socket_.receive();
      if (!datagram) break;
      bytes += datagram->size();
      add(*datagram);
    }
    records_->flush();
    if (records_->is_turned_away()) complain("datagrams are lost, since the server is stopping");
    if (!records_->is_full() || !records_->after_all_sent(go_on)) go_on();
  } catch (const Error& error) {
    complain(error.what());
    records_->flush();
    records_.reset();
    go_on();
  }
}

void DatagramInput::add(std::string_view datagram) {
  ++received_;
  const std::string_view first = datagram.substr(0, datagram.find('\n'));
  const Admission admission = access_.admit(context_.access, address(), socket_.sender());
  if (admission == Admission::closed ||
      (admission == Admission::with_token && !context_.access.is_token_line(first))) {
    ++refused_;
    complain(
        admission == Admission::closed
            ? fmt::format("a datagram from {} is refused: {}", socket_.sender(), kNotAllowed)
            : fmt::format("a datagram from {} does not begin with the token", socket_.sender()));
    return;
  }
  if (offers_token(first)) datagram.remove_prefix(first.size());
  records_->take_datagram(datagram);
}

void DatagramInput::complain(std::string_view problem) const {
  const std::string owner = "input " + quote(input_.name());
  context_.log.say_sparingly(owner + " datagram", fmt::format("{}: {}", owner, problem));
}

}  // namespace whilst::serve
