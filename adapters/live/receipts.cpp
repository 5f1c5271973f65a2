#include "adapters/live/receipts.hpp"

#include "adapters/live/limits.hpp"
#include "engine/store/pack.hpp"

namespace whilst::serve {

std::size_t Receipts::Receipt::bytes() const {
  constexpr std::size_t kBytesOfNode = 64;
  return sizeof(Receipt) + name.size() + answer.body.size() + (1 + runs.size()) * kBytesOfNode;
}

std::vector<Receipts::Run> Receipts::Receipt::add(std::uint64_t first, std::size_t count) {
  std::vector<Run> fresh;
  const std::uint64_t past = first + count;
  std::pair merged(first, past);
  std::uint64_t next = first;
  for (auto run = runs.begin(); run != runs.end() && run->first <= past;) {
    if (run->second < first) {
      ++run;
      continue;
    }
    if (run->first > next) fresh.push_back({next - first, run->first - next});
    next = std::max(next, run->second);
    merged = {std::min(merged.first, run->first), std::max(merged.second, run->second)};
    run = runs.erase(run);
  }
  if (next < past) fresh.push_back({next - first, past - next});
  runs.insert(merged);
  // The oldest gap is not going to be filled any more.
  if (runs.size() > kMostGapsInNumbers + 1)
    runs.begin()->second = runs.extract(std::next(runs.begin())).mapped();
  return fresh;
}

bool Receipts::Ledger::is_stale(const Receipt& receipt, Time now) const {
  return most_age_ != kForever && now > add_clamped(receipt.time, most_age_);
}

void Receipts::Ledger::assign(std::list<Receipt> receipts) {
  by_name_.clear();
  receipts_ = std::move(receipts);
  bytes_ = 0;
  for (auto receipt = receipts_.begin(); receipt != receipts_.end(); ++receipt) {
    by_name_[receipt->name] = receipt;
    bytes_ += receipt->bytes();
  }
}

const Receipts::Receipt* Receipts::Ledger::find(const std::string& name, Time now) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() || is_stale(*found->second, now) ? nullptr : &*found->second;
}

void Receipts::Ledger::update(const std::string& name, Time now,
                              const std::function<void(Receipt&)>& change) {
  while (!receipts_.empty() && (bytes_ > most_bytes_ || is_stale(receipts_.front(), now))) {
    bytes_ -= receipts_.front().bytes();
    by_name_.erase(receipts_.front().name);
    receipts_.pop_front();
  }
  if (const auto known = by_name_.find(name); known != by_name_.end()) {
    bytes_ -= known->second->bytes();
    receipts_.splice(receipts_.end(), receipts_, known->second);
  } else {
    const auto added = receipts_.insert(receipts_.end(), {name});
    by_name_[added->name] = added;
  }
  receipts_.back().time = now;
  change(receipts_.back());
  bytes_ += receipts_.back().bytes();
}

Receipts::Ledgers::Ledgers(std::size_t most_bytes)
    : senders(most_bytes, kForever), requests(most_bytes, kIdempotencyTime.count()) {}

void Receipts::Ledgers::assign(const Ledgers& other) {
  senders.assign(other.senders.all());
  requests.assign(other.requests.all());
}

Receipts::Receipts(std::size_t most_bytes) : sent_(most_bytes), taken_(most_bytes) {}

std::vector<Receipts::Run> Receipts::claim(const Numbering& numbering, std::size_t count,
                                           Time now) {
  const std::scoped_lock lock(mutex_);
  std::vector<Run> fresh;
  sent_.of(numbering.kind).update(numbering.name, now, [&](Receipt& receipt) {
    fresh = receipt.add(numbering.next, count);
  });
  return fresh;
}

std::string Receipts::position_of(const Numbering& numbering, Run run) {
  return pack(numbering.kind, numbering.name, numbering.next + run.first, run.count);
}

void Receipts::see(const Entry& entry) {
  if (entry.position.empty()) return;
  const auto position = Unpacker(entry.position).take<std::pair<Numbering, std::size_t>>();
  const Numbering& numbering = position.first;
  taken_.of(numbering.kind).update(numbering.name, entry.time, [&](Receipt& receipt) {
    receipt.add(numbering.next, position.second);
  });
}

std::optional<Receipts::Answer> Receipts::answer_to(const std::string& key, Time now) {
  const std::scoped_lock lock(mutex_);
  const Receipt* receipt = sent_.requests.find(key, now);
  if (receipt == nullptr || receipt->answer.status == 0) return std::nullopt;
  return receipt->answer;
}

std::string Receipts::keep_answer(const std::string& key, const Answer& answer, Time now) {
  std::string note = pack(key, now, answer);
  if (has_state_) recover_note(note);
  const std::scoped_lock lock(mutex_);
  sent_.requests.update(key, now, [&](Receipt& receipt) { receipt.answer = answer; });
  return note;
}

void Receipts::recover_note(std::string_view note) {
  Unpacker in(note);
  const auto key = in.take<std::string>();
  const auto time = in.take<Time>();
  taken_.requests.update(key, time, [&](Receipt& receipt) { receipt.answer = in.take<Answer>(); });
}

void Receipts::restore(const Start& start) {
  has_state_ = true;
  if (start.saved == nullptr) return;
  Unpacker in(start.saved->bytes);
  taken_.senders.assign(in.take<std::list<Receipt>>());
  taken_.requests.assign(in.take<std::list<Receipt>>());
}

void Receipts::recovered(const Stats& /*stats*/) {
  const std::scoped_lock lock(mutex_);
  sent_.assign(taken_);
}

Snapshot Receipts::snapshot() {
  return {.bytes = pack(taken_.senders.all(), taken_.requests.all())};
}

}  // namespace whilst::serve
