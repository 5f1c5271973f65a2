#pragma once

#include "adapters/job/endless_text.hpp"
#include "adapters/live/context.hpp"
#include "adapters/live/receipts.hpp"

namespace whilst::serve {

/// An input whose records come from senders: over its socket, if it has one, and over HTTP.
class TextSource : public Source {
 public:
  /// Checks the options.
  TextSource(sql::Declaration declared, const SourceContext& context);

  sql::BoundInput add_to(Query& query) override { return text_->add_to(query, declared(), false); }
  void set_use(const InputUse& use) override;
  record::InputDescription describe() const override { return text_->describe(*this); }
  Checkpointed* state() override { return &receipts_; }

  void connect(Context& context) override;
  /// Its connections stay open if its place and format are the same.
  bool can_become(Endpoint& next) override;
  void become(Endpoint& next) override;
  void report(Report& report) override;
  void count_replaced_bytes(std::uint64_t count) { replaced_bytes_ += count; }
  void count_repeats(std::uint64_t count) { repeats_ += count; }

  /// Counts and logs what a sender's message had, and no row can hold.
  void count_unsupported(const std::string& noun, std::uint64_t count);

  bool takes_posts() const { return declared().place || use().used; }
  /// Whether a sender's CTI moves it no further than the clock.
  bool is_held_to_clock() const;
  /// A reload that changes the declaration gives it another.
  const std::shared_ptr<const EndlessText>& text() const { return text_; }
  const InputFormat& format() const { return text_->format; }
  Receipts& receipts() { return receipts_; }
  /// The owner of those in the log.
  std::string notes() const { return "input " + name(); }

 private:
  void check_can_be_reached(const Context& context) const;

  std::string fingerprint_;
  std::shared_ptr<const EndlessText> text_;
  Receipts receipts_;
  const Context* context_ = nullptr;
  std::uint64_t replaced_bytes_ = 0;
  std::map<std::string, std::uint64_t> unsupported_;
  std::atomic<std::uint64_t> repeats_ = 0;
};

}  // namespace whilst::serve
