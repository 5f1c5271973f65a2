#pragma once

#include "adapters/io/transcoder.hpp"
#include "adapters/live/record_stream.hpp"
#include "adapters/net/http_parser.hpp"
#include "adapters/server/protocol.hpp"

namespace whilst::serve {

/// The body of one `POST /inputs/NAME`. Its records go in as they come, so those before a fault
/// stay in. A body that is one message is held until it is whole, and goes in only if it is sound.
class PostedRecords {
 public:
  PostedRecords(const Context& context, TextSource& input, Connection& connection,
                const net::HttpHead& request, Protocol protocol);

  void take(std::string_view bytes);
  /// A few packed bytes may hold a great deal, so they are unpacked a piece at a time. While there
  /// is more, call `take` with nothing, each time that `await_room` calls back.
  bool has_more_to_unpack() const { return has_more_to_unpack_; }
  void await_room(const std::function<void()>& done);
  /// Whether the rest of the body is of no use.
  bool has_failed() const { return fault_.has_value(); }
  /// `done` gets the reply once the query has judged every record.
  void end(std::function<void(Reply)> done);
  void abandon();

 private:
  void take_plain(std::string_view bytes);
  void unpack(bool is_last);
  void feed(std::string_view bytes, bool is_last);
  void open_records(RecordStream::Options options);
  void feed_message();

  const Context& context_;
  TextSource& input_;
  Connection& connection_;
  Protocol protocol_;
  std::optional<std::string> key_;
  /// Of an earlier request with that key.
  std::optional<Receipts::Answer> earlier_answer_;
  std::unique_ptr<Transcoder> unpacker_;
  std::string packed_;
  std::size_t packed_bytes_ = 0;
  bool has_more_to_unpack_ = false;
  /// Until it shows whether it is lines or one document, or if it is one message, until its end.
  std::string start_;
  BufferBudget::Share share_;
  std::optional<RecordStream> records_;
  std::size_t bytes_ = 0;
  std::optional<BodyFault> fault_;
  /// The query's thread counts the rejects, and is done before the reply is made.
  std::shared_ptr<PostOutcome> outcome_ = std::make_shared<PostOutcome>();
};

}  // namespace whilst::serve
