#pragma once

#include "adapters/io/transcoder.hpp"
#include "adapters/live/record_stream.hpp"
#include "adapters/net/http_parser.hpp"

namespace whilst::serve {

struct Reply {
  int status;
  std::string body;
  std::string_view type = "application/json";
  /// More header lines, each with its end.
  std::string_view fields{};
};

Reply error_reply(int status, std::string_view reason, std::string_view fields = {});

/// The extension of a file that is packed as the request's body is. Nothing for an unknown way.
std::optional<std::string> packing_of(const net::HttpHead& request);

/// The body of one `POST /inputs/NAME`. Its records go in as they come, so those before a fault
/// stay in.
class PostedRecords {
 public:
  PostedRecords(const Context& context, TextSource& input, Connection& connection,
                const net::HttpHead& request);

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
  struct Tally;
  struct Fault {
    int status;
    std::string reason;
  };

  void take_plain(std::string_view bytes);
  void unpack(bool is_last);
  void feed(std::string_view bytes, bool is_last);
  static Reply reply(const Tally& tally, std::uint64_t records, const std::optional<Fault>& fault);

  const Context& context_;
  TextSource& input_;
  Connection& connection_;
  std::optional<std::string> key_;
  /// Of an earlier request with that key.
  std::optional<Receipts::Answer> earlier_answer_;
  std::unique_ptr<Transcoder> unpacker_;
  std::string packed_;
  std::size_t packed_bytes_ = 0;
  bool has_more_to_unpack_ = false;
  /// Until it shows whether it is lines or one document.
  std::string start_;
  std::optional<RecordStream> records_;
  std::size_t bytes_ = 0;
  std::optional<Fault> fault_;
  std::shared_ptr<Tally> tally_;
};

inline constexpr std::string_view kBodyTooLong =
    "the body is larger than the limit of 64 MiB; send it in several requests";

}  // namespace whilst::serve
