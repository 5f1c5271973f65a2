#include <fmt/core.h>

#include "adapters/connectors/socket/line_connection.hpp"
#include "adapters/connectors/socket/senders.hpp"
#include "adapters/live/broadcast.hpp"
#include "adapters/live/listeners.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace serve {
namespace {

using Role = Listening::Role;

/// Takes records at its address, if it has one, and over HTTP.
class SocketSource : public TextSource {
 public:
  SocketSource(sql::Declaration declared, const SourceContext& context)
      : TextSource(std::move(declared), context),
        access_(declaration().settings, format().has_tokens) {}

  void connect(Context& context) override {
    TextSource::connect(context);
    context_ = &context;
    if (!declared().place) return;
    const Location& at = declared().place->at;
    const net::Address address = address_at(*declared().place);
    if (address.is_http())
      at.fail(
          fmt::format("for HTTP, leave the place out, give --http, and post to /inputs/{}; to "
                      "scrape it, set `format` to 'prometheus'",
                      printable(name())));
    at.blame([&] { access_.check_listening(context.access, address); });
    if (address.has_datagrams()) {
      check_format_of_datagrams(at);
      datagrams_.emplace(context, *this, address, access_);
      context.listeners.note({Role::input, name(), datagrams_->address()});
      return;
    }
    const auto greet = [this, &context, address](Arrival arrival) {
      const Admission admission = access_.admit(context.access, address, arrival.peer);
      return make_sender(std::move(arrival), admission, *this);
    };
    listener_ = &context.listeners.add(context, {Role::input, name(), address}, at, greet);
  }

  bool can_become(Endpoint& next) override {
    if (!TextSource::can_become(next)) return false;
    const auto& other = dynamic_cast<const SocketSource&>(next);
    if (context_ == nullptr || !declared().place) return true;
    const Location& at = other.declared().place->at;
    at.blame(
        [&] { other.access_.check_listening(context_->access, address_at(*declared().place)); });
    if (datagrams_) other.check_format_of_datagrams(at);
    return true;
  }

  void become(Endpoint& next) override {
    TextSource::become(next);
    access_ = dynamic_cast<const SocketSource&>(next).access_;
  }

  void retire() override {
    if (datagrams_) {
      datagrams_->close();
      context_->listeners.forget(datagrams_->address());
    }
    if (listener_ == nullptr) return;
    listener_->close();
    context_->listeners.forget(listener_->address());
  }

  void tick() override {
    if (datagrams_) datagrams_->tick();
  }

  void report(Report& report) override {
    TextSource::report(report);
    if (listener_ != nullptr) listener_->report("input", "/socket", report);
    if (datagrams_) datagrams_->report(report);
  }

  bool has_unread() const override { return datagrams_ && datagrams_->has_unread(); }

 private:
  void check_format_of_datagrams(const Location& at) const {
    if (format().framing == Framing::own)
      at.fail(fmt::format("the format {} needs a connection: use tcp://", quote(format().name())));
    if (format().has_header)
      at.fail(
          "datagrams have no header; set `header` to false, and list the columns in their order");
  }

  SocketAccess access_;
  Context* context_ = nullptr;
  Listener* listener_ = nullptr;
  std::optional<DatagramInput> datagrams_;
};

class SocketSubscriber : public LineConnection {
 public:
  SocketSubscriber(Arrival arrival, Admission admission, Broadcast& broadcast)
      : LineConnection(std::move(arrival), admission), broadcast_(broadcast) {}

 private:
  void on_admitted() override {
    set_known(true);
    broadcast_.subscribe(shared_from_this());
  }
  void on_text(std::string_view /*text*/) override {}
  /// `nc` with nothing to send may shut its side at once, and read on.
  void on_text_end() override {
    set_known(false);
    close_on_hang_up();
  }

  Broadcast& broadcast_;
};

/// Sends an output to all who connect to its address.
class SocketSink : public Broadcast {
 public:
  SocketSink(sql::Declaration declared, const SinkContext& context)
      : Broadcast(context.format, context.format.make_encoder(),
                  {read_queue_limit(declared.settings, context), false}),
        place_(*declared.place),
        address_(address_at(place_)),
        format_(context.format.format()) {
    if (address_.has_datagrams())
      place_.at.fail("an output needs subscribers who connect: use tcp://, tls:// or unix://");
    if (!context.format.is_jsonl() && !context.format.is_delimited())
      place_.at.fail("a socket's format is 'jsonl', 'csv' or 'tsv'");
  }

  void connect(Context& context) override {
    Broadcast::connect(context);
    place_.at.blame([&] { context.access.check_listening(address_); });
    const Admission admission =
        context.access.needs_token(address_) ? Admission::with_token : Admission::open;
    listener_ = &context.listeners.add(context, {Role::output, name().text, address_}, place_.at,
                                       [this, admission](Arrival arrival) {
                                         return std::make_shared<SocketSubscriber>(
                                             std::move(arrival), admission, *this);
                                       });
  }

  /// Those who have subscribed have had the header.
  bool can_become(Endpoint& next) override {
    const auto& other = dynamic_cast<const SocketSink&>(next);
    return other.place_.text == place_.text && other.format_ == format_ &&
           other.header() == header();
  }

  void retire() override {
    if (listener_ == nullptr) return;
    listener_->stop_accepting();
    context().listeners.forget(listener_->address());
    // Behind the results that are on their way.
    context().network.post([listener = listener_] { listener->close(); });
  }

  void report(Report& report) override {
    Broadcast::report(report);
    listener_->report("output", "/socket", report);
    report.troubles.push_back({"subscriber_cut", "a subscriber fell behind, and was cut off",
                               listener_->cuts(Cut::slow)});
  }

 private:
  sql::Name place_;
  net::Address address_;
  std::string format_;
  Listener* listener_ = nullptr;
};

}  // namespace
}  // namespace serve

/// It has every address that no other connector does, and the inputs with no place.
Connector socket_connector() {
  return {"socket",
          [](const sql::Declaration& declared) {
            return !declared.place || is_address(declared.place->text);
          },
          make_endpoint<serve::SocketSource, SourceContext>,
          make_endpoint<serve::SocketSink, SinkContext>};
}

}  // namespace whilst
