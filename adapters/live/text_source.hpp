#pragma once

#include "adapters/job/endless_text.hpp"
#include "adapters/live/context.hpp"

namespace whilst::serve {

/// An input whose records come from senders: over its socket, if it has one, and over HTTP.
class TextSource : public Source {
 public:
  /// Checks the options.
  TextSource(sql::Declaration declared, const Extensions& extensions);

  sql::BoundInput add_to(Query& query) override { return text_.add_to(query, declared(), false); }
  void set_use(const InputUse& use) override;
  record::InputDescription describe() const override { return text_.describe(*this); }
  /// It takes POSTs.
  void connect(Context& context) override;
  void report(Report& report) override { report_replaced_bytes(replaced_bytes_, report); }

  void count_replaced_bytes(std::uint64_t count) { replaced_bytes_ += count; }
  /// Whether a sender's CTI moves it no further than the clock.
  bool is_held_to_clock() const;
  const EndlessText& text() const { return text_; }
  const InputFormat& format() const { return text_.format; }

 private:
  EndlessText text_;
  std::uint64_t replaced_bytes_ = 0;
};

}  // namespace whilst::serve
