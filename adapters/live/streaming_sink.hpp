#pragma once

#include "adapters/job/connector.hpp"
#include "adapters/live/context.hpp"

namespace whilst::serve {

/// Encodes an output's results on the query's thread, and hands the text to the network's.
class StreamingSink : public Sink {
 public:
  StreamingSink(const OutputFormat& format, std::unique_ptr<Encoder> encoder);

  void connect(Context& context) override { context_ = &context; }
  /// Before `subscriber`: the other is to become this one, so the results go there.
  void write_to(StreamingSink& other) { target_ = &other; }
  void become(Endpoint& next) override;
  Subscriber subscriber() override;
  /// It is called between two steps, so the edges of an instant have all come.
  void flush() override;
  /// Those of its `gauges`.
  virtual std::vector<std::string> gauge_names() const { return {}; }

 protected:
  /// For the query's thread. If not, nothing is encoded.
  virtual bool is_wanted() const { return true; }
  /// For the query's thread: whole records.
  virtual void hand_over(Chunk text) = 0;

  const Context& context() const { return *context_; }
  /// For the query's thread: the header, if the format has one, and these events.
  std::string opening_text(const EventBatch& events);
  const std::string& header() const { return header_; }

 private:
  void flush_if_full();

  const Context* context_ = nullptr;
  StreamingSink* target_ = this;
  std::shared_ptr<Encoder> encoder_;
  std::string header_;
  bool has_ctis_;
  Buffer<char> text_;
};

/// The option `queue_limit`, within what the job has room for.
std::size_t read_queue_limit(Settings& settings, const SinkContext& context);

/// Calls `take` with each line of the text, without its end.
template <class Take>
void for_each_line(std::string_view text, Take take) {
  while (!text.empty()) {
    const std::size_t end = text.find('\n');
    take(text.substr(0, end));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
}

}  // namespace whilst::serve
