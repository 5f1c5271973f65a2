// Writes Nexmark's three streams and its side table as CSV files, to the benchmark's parameters.
//
//   nexmark_generate FOLDER EVENTS EVENTS_A_SECOND

#include <fmt/chrono.h>
#include <fmt/os.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

namespace {

// Of each 50 events, the first is a person, the next three are auctions, and the rest are bids.
constexpr std::int64_t kEventsInRound = 50;
constexpr std::int64_t kAuctionsInRound = 3;
constexpr std::int64_t kFirstId = 1000;
constexpr std::int64_t kActivePeople = 1000;
constexpr std::int64_t kOpenAuctions = 100;
/// An event may name one of so many people or auctions that have yet to come.
constexpr std::int64_t kIdsAhead = 10;
/// The hot person or auction changes after so many new ones.
constexpr std::int64_t kHotFor = 100;
constexpr std::int64_t kChannels = 10'000;
constexpr std::int64_t kSideRows = 10'000;
// The average sizes, which the field `extra` makes up.
constexpr std::size_t kPersonBytes = 200;
constexpr std::size_t kAuctionBytes = 500;
constexpr std::size_t kBidBytes = 100;
/// 2026-03-01 23:59:45, so that a run of some length has two days.
constexpr std::int64_t kFirstMillisecond = 1'772'409'585'000;

class Generator {
 public:
  Generator(const std::filesystem::path& folder, std::int64_t rate)
      : rate_(rate),
        people_(fmt::output_file((folder / "person.csv").string())),
        auctions_(fmt::output_file((folder / "auction.csv").string())),
        bids_(fmt::output_file((folder / "bid.csv").string())),
        filler_(letters(std::size_t{1} << 20U)) {
    for (const char* name : {"Google", "Facebook", "Baidu", "Apple"})
      hot_channels_.push_back(fmt::format("{},{}", name, url()));
    for (std::int64_t i = 0; i < kChannels; ++i) {
      const std::string id = below(10) > 0 ? fmt::format("&channel_id={}", below(INT32_MAX)) : "";
      channels_.push_back(fmt::format("channel-{},{}{}", i, url(), id));
    }
  }

  void add(std::int64_t event) {
    round_ = event / kEventsInRound;
    now_ = millisecond_of(event);
    const std::int64_t place = event % kEventsInRound;
    if (place == 0) {
      add_person();
    } else if (place <= kAuctionsInRound) {
      add_auction(event, round_ * kAuctionsInRound + place - 1);
    } else {
      add_bid();
    }
  }

 private:
  void add_person() {
    static constexpr std::array kStates = {"AZ", "CA", "ID", "OR", "WA", "WY"};
    const std::string name = fmt::format("first{} last{}", below(11), below(9));
    const std::string email = words(7, '.') + '@' + words(5, '.') + ".example";
    const std::string card = fmt::format("{:016}", below(10'000'000'000'000'000));
    const std::string city = fmt::format("city{}", below(10));
    const std::string fields =
        fmt::format("{},{},{},{},{}", name, email, card, city, pick(kStates));
    people_.print("{},{},{},{}\n", kFirstId + round_, fields, time_text(now_),
                  extra(kPersonBytes - sizeof round_ - fields.size()));
  }

  /// It lasts up to twice as long as kOpenAuctions more take to come.
  void add_auction(std::int64_t event, std::int64_t number) {
    constexpr std::size_t kBytesOfNumbers = 48;
    const std::int64_t seller = below(4) > 0 ? round_ / kHotFor * kHotFor : any_person();
    const std::int64_t horizon =
        millisecond_of(event + kOpenAuctions * kEventsInRound / kAuctionsInRound) - now_;
    const std::int64_t expires = now_ + 1 + below(std::max<std::int64_t>(2 * horizon, 1));
    const std::string texts = words(20, ' ') + ',' + words(100, ' ');
    const std::int64_t initial = price();
    const std::int64_t reserve = initial + price();
    const std::int64_t category = 10 + below(5);
    auctions_.print("{},{},{},{},{},{},{},{},{}\n", kFirstId + number, texts, initial, reserve,
                    time_text(now_), time_text(expires), kFirstId + seller, category,
                    extra(kAuctionBytes - kBytesOfNumbers - texts.size()));
  }

  void add_bid() {
    constexpr std::size_t kBytesOfNumbers = 32;
    const std::int64_t last = (round_ + 1) * kAuctionsInRound - 1;
    const std::int64_t oldest = std::max<std::int64_t>(last - kOpenAuctions, 0);
    const std::int64_t auction =
        below(2) > 0 ? last / kHotFor * kHotFor : oldest + below(last - oldest + 1 + kIdsAhead);
    const std::int64_t bidder = below(4) > 0 ? round_ / kHotFor * kHotFor + 1 : any_person();
    const std::int64_t offer = price();
    const std::string& channel = below(2) > 0 ? pick(hot_channels_) : pick(channels_);
    bids_.print("{},{},{},{},{},{}\n", kFirstId + auction, kFirstId + bidder, offer, channel,
                time_text(now_), extra(kBidBytes - kBytesOfNumbers));
  }

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }
  std::size_t index_below(std::size_t limit) { return random_() % limit; }
  template <class Items>
  const Items::value_type& pick(const Items& items) {
    return items[index_below(items.size())];
  }

  std::int64_t millisecond_of(std::int64_t event) const { return event * 1000 / rate_; }
  static std::string time_text(std::int64_t millisecond) {
    const std::int64_t time = kFirstMillisecond + millisecond;
    return fmt::format("{:%F %T}.{:03}", fmt::gmtime(time / 1000), time % 1000);
  }
  std::int64_t any_person() {
    const std::int64_t active = std::min(round_ + 1, kActivePeople);
    return round_ + 1 - active + below(active + kIdsAhead);
  }
  /// In cents, from one dollar to a million, and as likely in each power of ten.
  std::int64_t price() {
    return std::llround(100 * std::pow(10.0, 6 * std::generate_canonical<double, 53>(random_)));
  }

  std::string letters(std::size_t count) {
    std::string text(count, ' ');
    std::ranges::generate(text, [this] { return static_cast<char>('a' + below(26)); });
    return text;
  }
  std::string words(std::size_t longest, char gap) {
    std::string text = letters(3 + index_below(longest - 3));
    for (std::size_t i = 1; i + 1 < text.size(); ++i) text[i] = below(13) == 0 ? gap : text[i];
    return text;
  }
  std::string url() {
    std::string text = "https://www.nexmark.com/";
    for (int folders = 0; folders < 3; ++folders) text += words(5, '_') + '/';
    return text + "item.htm?query=1";
  }
  /// Within a fifth of that size.
  std::string_view extra(std::size_t average) {
    const std::size_t size = average - average / 5 + index_below(2 * (average / 5));
    return std::string_view(filler_).substr(index_below(filler_.size() - size), size);
  }

  std::mt19937_64 random_{
      1};  // NOLINT(bugprone-random-generator-seed): every run has the same data.
  std::int64_t rate_;
  fmt::ostream people_;
  fmt::ostream auctions_;
  fmt::ostream bids_;
  std::string filler_;
  /// Each is a channel and its URL.
  std::vector<std::string> hot_channels_;
  std::vector<std::string> channels_;
  std::int64_t round_ = 0;
  std::int64_t now_ = 0;
};

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> given(arguments + 1, arguments + count);
  if (given.size() != 3 || std::stoll(given[2]) < 1)
    throw std::invalid_argument(
        "give a folder, the number of events, and how many come in a second");
  const std::filesystem::path folder = given[0];
  create_directories(folder);
  Generator generator(folder, std::stoll(given[2]));
  for (std::int64_t event = 0, end = std::stoll(given[1]); event < end; ++event)
    generator.add(event);
  fmt::ostream side = fmt::output_file((folder / "side.csv").string());
  for (std::int64_t key = 0; key < kSideRows; ++key) side.print("{0},{0}\n", key);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
