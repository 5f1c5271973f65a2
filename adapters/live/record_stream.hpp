#pragma once

#include "adapters/live/connection.hpp"
#include "adapters/live/text_source.hpp"
#include "engine/text/utf8_mender.hpp"

namespace whilst::serve {

/// One sender's text, on its way into an input. It is one producer.
class RecordStream {
 public:
  struct Options {
    /// Where its rejects are said to come from.
    std::string sender;
    /// Whether the text is JSON of any layout, in place of the input's lines.
    bool is_document = false;
    /// Given the JSON of each `$sync`, after the records before it have been sent.
    std::function<void(std::string)> on_sync{};
    /// Called on the query's thread.
    std::function<void(const Reject&)> on_reject{};
    /// With that, it skips the records that the input has had.
    std::optional<Numbering> numbering{};
    /// Whether the text is the lines of a Translation.
    bool is_translated = false;
  };

  RecordStream(const Context& context, TextSource& input, Options options);
  RecordStream(const RecordStream&) = delete;
  RecordStream& operator=(const RecordStream&) = delete;
  ~RecordStream() = default;

  /// Before any text.
  void number(Numbering numbering) { options_.numbering = std::move(numbering); }

  /// These two throw an Error if the text cannot be read on. What came before has been sent.
  void take(std::string_view text);
  void end();

  /// Both, for a text of any size that is at hand.
  void take_all(std::string_view text);
  void send_cti(Time cti) { forward(Entry::Cti{cti}, {}); }
  /// Whether a sender who has sent so much at once is going as fast as it can.
  static bool is_flat_out(std::string_view text);
  /// `take` is the first and the last of these. Between them, any thread may send the ordinary
  /// records at the text's start, while other streams do the same.
  void receive(std::string_view text);
  void send_blocks();
  void send_the_rest();

  /// In place of `take`, for a text that ends where a record does. `flush` sends what has gathered.
  void take_datagram(std::string_view text);
  void flush() { decoder_->send(); }
  /// It no longer holds back the input's CTI. Unless after `end`, a line that was cut short is a
  /// bad record.
  void close();

  /// Whether a record has come too late, since the server is stopping.
  bool is_turned_away() const { return is_turned_away_; }
  bool is_within_line() const { return skipped_ > 0 || !buffer_.unread().empty(); }
  std::int64_t line() const { return parser_->line(); }
  /// Events and bad records.
  std::uint64_t records() const { return records_; }

  /// Calls `done` once the query has taken in what was sent, and the results are on their way.
  /// False if it is too late for that.
  bool after_all_sent(std::function<void()> done);
  /// The same, once it is also on disk, if the server keeps anything there.
  /// `on_taken` is called on the query's thread before that, and what it logs is kept too.
  bool after_all_kept(std::function<void()> done, std::function<void()> on_taken = {});
  bool is_full() const { return producer_.is_full(); }
  /// Pauses the connection while the input's queue is full, and for a while after bad records.
  void pace(Connection& connection);

 private:
  void make_decoder();
  void follow_reload();
  void send(Entry::Body body, std::string copies);
  void send_unless_repeated(const Entry::Body& body, std::string_view copies);
  void forward(Entry::Body body, std::string copies);
  void drop_cut_record();
  std::string_view mend(std::string_view text, bool is_last);
  std::string_view skip_long_line(std::string_view text);
  void keep_to_budget();
  bool send_block();
  void parse();
  void parse_and_send();
  void note_replaced(std::uint64_t bytes) const;
  void add(TextRecord& record);
  void check_first_event(const TextRecord& record) const;
  void check_cti(const TextRecord& record) const;
  void warn(std::string_view topic, std::string_view about_record) const;
  void reject_unfinished(std::string reason);

  const Context& context_;
  TextSource& input_;
  Options options_;
  /// Whether a record ends with its line, or is as short as one.
  bool has_lines_;
  std::shared_ptr<const EndlessText> text_;
  BatchProducer producer_;
  std::optional<Decoder> decoder_;
  std::vector<ComputedTime> computed_times_;
  Utf8Mender mender_;
  TextBuffer buffer_;
  BufferBudget::Share share_;
  std::unique_ptr<RecordParser> parser_;
  TextRecord record_;
  /// How much has been passed over of a line that is too long.
  std::size_t skipped_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t paid_for_ = 0;
  bool has_had_long_line_ = false;
  bool is_turned_away_ = false;
  bool has_repeated_ = false;
};

}  // namespace whilst::serve
