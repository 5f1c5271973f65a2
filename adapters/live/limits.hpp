#pragma once

#include <chrono>
#include <cstddef>
#include <whilst/time.hpp>

// What one client may cost the server. docs/serving.md lists these for users.

namespace whilst::serve {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20U;

/// A longer line is a bad record.
inline constexpr std::size_t kMostLineBytes = kMebibyte;
/// Past this, its sender is cut off.
inline constexpr std::size_t kEndlessLineBytes = 16 * kMebibyte;
inline constexpr std::size_t kMostBodyBytes = 64 * kMebibyte;
/// Of acks and HTTP replies that a client has not read.
inline constexpr std::size_t kMostUnreadReplyBytes = kMebibyte;
/// The default for what waits for one subscriber, or for a webhook.
inline constexpr std::size_t kUsualQueueBytes = 64 * kMebibyte;
/// The default for each address.
inline constexpr std::size_t kUsualMostConnections = 4096;
/// For each input: for its senders' numbers, and as much again for the answers to its requests.
inline constexpr std::size_t kMostReceiptBytes = 16 * kMebibyte;
inline constexpr std::size_t kMostGapsInNumbers = 64;
inline constexpr Duration kIdempotencyTime = std::chrono::hours(24);
/// Reloads, or questions, that wait for their turn.
inline constexpr std::size_t kMostWaitingRequests = 16;
/// A sender's bad records are read no faster than one in this time.
inline constexpr Duration kTimePerBadRecord = std::chrono::microseconds(20);

/// For the TLS handshake, the token, and the head of an HTTP request.
inline constexpr Duration kGreetingTime = std::chrono::seconds(10);
/// For the rest of a line that has begun.
inline constexpr Duration kLineTime = std::chrono::minutes(5);
/// For the next request on an HTTP connection, or more of a body.
inline constexpr Duration kHttpSilenceTime = std::chrono::minutes(1);
/// For a client to take its last reply, and hang up.
inline constexpr Duration kFarewellTime = std::chrono::seconds(10);
inline constexpr Duration kWebhookTime = std::chrono::seconds(10);

}  // namespace whilst::serve
