#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "adapters/job/checkpointed.hpp"

namespace whilst::serve {

/// What numbers a run of records: a sender that has a name, or a request's `Idempotency-Key`.
struct Numbering {
  enum class Kind : std::uint8_t { sender, request };

  Kind kind = Kind::sender;
  std::string name{};
  /// That of the next record.
  std::uint64_t next = 1;

  auto fields() { return std::tie(kind, name, next); }
};

/// Which numbered records an input has had, and what was answered to requests. It forgets those who
/// have been silent longest. Any thread may call it.
class Receipts : public Checkpointed {
 public:
  static constexpr std::size_t kMostNameBytes = 256;

  /// Some records, by how many come before them.
  struct Run {
    std::size_t first;
    std::size_t count;
  };
  struct Answer {
    int status = 0;
    std::string body{};

    auto fields() { return std::tie(status, body); }
  };

  explicit Receipts(std::size_t most_bytes);

  /// Those of the next `count` records that are new. They are not so from now on.
  std::vector<Run> claim(const Numbering& numbering, std::size_t count, Time now);
  /// For the entry that has such a run, so that it is still known after a crash.
  static std::string position_of(const Numbering& numbering, Run run);

  std::optional<Answer> answer_to(const std::string& key, Time now);
  /// For the query's thread. Returns the note to log.
  std::string keep_answer(const std::string& key, const Answer& answer, Time now);

  void restore(const Start& start) override;
  void recover_note(std::string_view note) override;
  void see(const Entry& entry) override;
  void recovered(const Stats& stats) override;
  Snapshot snapshot() override;

 private:
  struct Receipt {
    std::string name{};
    Time time = kAlways;
    /// The first number of each run that has come, and the one after its last.
    std::map<std::uint64_t, std::uint64_t> runs{};
    Answer answer{};

    std::size_t bytes() const;
    std::vector<Run> add(std::uint64_t first, std::size_t count);
    auto fields() { return std::tie(name, time, runs, answer); }
  };

  /// The receipts of one kind, from the least recent on.
  class Ledger {
   public:
    Ledger(std::size_t most_bytes, Time most_age) : most_bytes_(most_bytes), most_age_(most_age) {}
    Ledger(const Ledger&) = delete;
    Ledger& operator=(const Ledger&) = delete;
    ~Ledger() = default;

    const std::list<Receipt>& all() const { return receipts_; }
    void assign(std::list<Receipt> receipts);
    const Receipt* find(const std::string& name, Time now) const;
    void update(const std::string& name, Time now, const std::function<void(Receipt&)>& change);

   private:
    bool is_stale(const Receipt& receipt, Time now) const;

    std::size_t most_bytes_;
    Time most_age_;
    std::list<Receipt> receipts_;
    std::unordered_map<std::string_view, std::list<Receipt>::iterator> by_name_;
    std::size_t bytes_ = 0;
  };

  struct Ledgers {
    explicit Ledgers(std::size_t most_bytes);

    Ledger& of(Numbering::Kind kind) {
      return kind == Numbering::Kind::sender ? senders : requests;
    }
    void assign(const Ledgers& other);

    Ledger senders;
    Ledger requests;
  };

  std::mutex mutex_;  // For `sent_`.
  /// What is on its way to the query, or further.
  Ledgers sent_;
  /// What the query has taken in, for the checkpoints.
  Ledgers taken_;
  bool has_state_ = false;
};

}  // namespace whilst::serve
