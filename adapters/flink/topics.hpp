#pragma once

#include <jni.h>
#include <whilst/whilst.h>

#include <string>

namespace whilst::flink {

/// The events that the run has last given, as packed messages. `encoder` is from `newEncoder`.
std::string encode_messages(jlong encoder, const whilst_run* run);

}  // namespace whilst::flink
