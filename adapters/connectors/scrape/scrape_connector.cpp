// `FROM 'http://…/metrics' WITH (format = 'prometheus')`: an input that asks for its samples.

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <list>

#include "adapters/connectors/scrape/scrape_target.hpp"
#include "adapters/live/limits.hpp"
#include "adapters/live/record_stream.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace serve {
namespace {

sql::Declaration with_period(sql::Declaration declared) {
  add_default(declared, "every", "15s");
  return declared;
}

class ScrapeSource : public TextSource {
 public:
  ScrapeSource(sql::Declaration declared, const SourceContext& context)
      : TextSource(with_period(std::move(declared)), context),
        period_(*declaration().settings.wall_time("every")) {}
  ScrapeSource(const ScrapeSource&) = delete;
  ScrapeSource& operator=(const ScrapeSource&) = delete;
  ~ScrapeSource() override { ScrapeSource::stop(); }

  void connect(Context& context) override {
    TextSource::connect(context);
    context_ = &context;
    const std::vector<net::Address> all = urls_at(*declared().place);
    for (net::Address address : all) {
      const bool shares_port =
          std::ranges::count(all, address.authority(), &net::Address::authority) > 1;
      if (address.path == "/") address.path = "/metrics";
      scrapers_.emplace_back(declaration(), std::move(address), shares_port);
    }
  }

  bool can_become(Endpoint& next) override {
    auto& other = dynamic_cast<ScrapeSource&>(next);
    const auto is_same = [&](const char* option) {
      return declaration().settings.text(option) == other.declaration().settings.text(option);
    };
    // What it refuses must be refused before the reload.
    for (net::Address& address : urls_at(*other.declared().place))
      std::ignore = ScrapeTarget(other.declaration(), std::move(address));
    return std::ranges::all_of(std::array{"every", "headers", "ca_file"}, is_same) &&
           TextSource::can_become(next);
  }

  void tick() override {
    const Duration now = context_->clock.uptime();
    for (Scraper& scraper : scrapers_) {
      if (is_stopping_ || scraper.is_busy || (scraper.due && now < *scraper.due)) continue;
      if (!scraper.due) scraper.thread.start(context_->fail);
      scraper.due = std::max(scraper.due.value_or(now) + period_, now + period_ / 2);
      scraper.is_busy = true;
      scraper.thread.post([this, &scraper, now] { scrape(scraper, now); });
    }
  }

  void report(Report& report) override {
    TextSource::report(report);
    report.count("/scrapes/done", scrapes_,
                 {"input_scrapes_total", "Scrapes, with those that failed."});
    report.count("/scrapes/failed", failures_,
                 {"input_scrapes_failed_total", "Scrapes that gave `up` 0."});
  }

  void retire() override { stop(); }
  void hurry() override { is_stopping_ = true; }

  void stop() override {
    is_stopping_ = true;
    for (Scraper& scraper : scrapers_) scraper.thread.stop();
  }

 private:
  /// Each has a thread, so that one which hangs holds up no other.
  struct Scraper {
    Scraper(sql::Declaration& declared, net::Address address, bool shares_port)
        : target(declared, std::move(address), shares_port) {}

    ScrapeTarget target;
    std::optional<Duration> due;
    /// Until the query has taken in the last scrape.
    bool is_busy = false;
    std::string problem;
    Executor thread;
  };

  void scrape(Scraper& scraper, Duration began) {
    const Duration patience = std::min(period_, kWebhookTime);
    ScrapeTarget::Scrape result = scraper.target.scrape(
        patience, [&] { return is_stopping_ || context_->clock.uptime() >= began + patience; });
    context_->network.post([this, &scraper, result = std::move(result)] {
      if (!is_stopping_) take(scraper, result);
    });
  }

  /// Its samples all have the time at which it is taken in, so that a CTI can follow at once.
  void take(Scraper& scraper, const ScrapeTarget::Scrape& result) {
    constexpr Time kMillisecond = 1'000'000;
    const std::string sender = scraper.target.address().authority();
    ++scrapes_;
    failures_ += result.problem.empty() ? 0U : 1U;
    if (std::exchange(scraper.problem, result.problem) != result.problem) {
      context_->log.say_sparingly(
          name() + " scrape",
          fmt::format("input {}: {} is {}", quote(name()), sender,
                      result.problem.empty() ? "up again" : "down: " + result.problem));
    }
    last_time_ = std::max(last_time_ + 1, to_time(context_->clock.now()) / kMillisecond);
    RecordStream records(*context_, *this, {sender});
    records.take_all(boost::replace_all_copy(result.lines, "\n", fmt::format(" {}\n", last_time_)));
    records.send_cti(last_time_ * kMillisecond + 1);
    records.after_all_sent([&scraper] { scraper.is_busy = false; });
    records.close();
  }

  Duration period_;
  Context* context_ = nullptr;
  std::atomic<bool> is_stopping_ = false;
  /// In milliseconds.
  Time last_time_ = 0;
  std::uint64_t scrapes_ = 0;
  std::uint64_t failures_ = 0;
  std::list<Scraper> scrapers_;
};

}  // namespace
}  // namespace serve

Connector scrape_connector() {
  const auto claims = [](sql::Declaration& declared) {
    return declared.place && serve::is_url(declared.place->text) &&
           same_name(declared.settings.text("format").value_or(""), "prometheus");
  };
  return {"scrape", claims, make_endpoint<serve::ScrapeSource, SourceContext>};
}

}  // namespace whilst
