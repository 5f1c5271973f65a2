// The native methods of whilst.flink.Native. They use whilst.h alone, but for topics.

#include <array>
#include <memory>
#include <span>

#include "java_values.hpp"
#include "topics.hpp"

namespace whilst::flink {
namespace {

using QueryPtr = std::unique_ptr<whilst_query, decltype(&whilst_query_free)>;

whilst_bytes view_of(const std::string& bytes) { return {bytes.data(), bytes.size()}; }
std::size_t count(jint number) { return static_cast<std::size_t>(number); }

// NOLINTBEGIN(performance-no-int-to-ptr): Java holds pointers as numbers.
whilst_run* run_of(jlong handle) { return reinterpret_cast<whilst_run*>(handle); }
whilst_router* router_of(jlong handle) { return reinterpret_cast<whilst_router*>(handle); }
whilst_snapshot* snapshot_of(jlong handle) { return reinterpret_cast<whilst_snapshot*>(handle); }
// NOLINTEND(performance-no-int-to-ptr)

template <class Container>
auto data_or_null(const Container& values) {
  return values.empty() ? nullptr : values.data();
}

const std::uint8_t* flags_or_null(const std::string& bytes) {
  return reinterpret_cast<const std::uint8_t*>(data_or_null(bytes));
}

QueryPtr load_query(const Java& java, jbyteArray bytes) {
  whilst_query* query = nullptr;
  java.check(whilst_query_from_bytes(view_of(java.read_bytes(bytes)), &query));
  return {query, whilst_query_free};
}

void describe(const Java& java, const whilst_stream& stream, bool is_input, jobject describer) {
  std::vector texts{stream.name, stream.place, stream.format, stream.header};
  std::string types;
  for (std::size_t i = 0; i < stream.field_count; ++i) {
    texts.push_back(stream.fields[i].name);
    types += static_cast<char>(stream.fields[i].type);
  }
  java.in_frame([&] {
    java.call(describer, "onStream", "(ZZII[B[[B)V", is_input, stream.is_used, stream.shape,
              static_cast<jint>(stream.most_shares), java.bytes(types),
              java.arrays("[B", texts.size(), [&](std::size_t i) { return java.bytes(texts[i]); }));
  });
}

void describe(const Java& java, const whilst_query* query, jobject describer) {
  const whilst_description& own = *whilst_query_describe(query);
  java.call(describer, "onQuery", "([BZZ[B[B)V", java.bytes(whilst_query_to_bytes(query)),
            own.counts_ticks, own.is_divisible, java.bytes(own.division), java.bytes(own.notices));
  for (std::size_t i = 0; i < own.input_count; ++i)
    describe(java, *whilst_query_input(query, i), true, describer);
  for (std::size_t i = 0; i < own.output_count; ++i)
    describe(java, *whilst_query_output(query, i), false, describer);
}

void give_events(const Java& java, jint output, const whilst_batch& events, jobject taker) {
  const auto values = [&](std::size_t i) {
    return java.longs(events.columns[i].values,
                      events.size + (events.columns[i].text == nullptr ? 0 : 1));
  };
  const auto nulls = [&](std::size_t i) {
    return java.bytes(events.columns[i].nulls, events.size);
  };
  const auto text = [&](std::size_t i) -> jbyteArray {
    const whilst_column& column = events.columns[i];
    if (column.text == nullptr) return nullptr;
    return java.bytes(column.text, static_cast<const std::size_t*>(column.values)[events.size]);
  };
  java.call(taker, "onEvents", "(I[J[J[B[[J[[B[[B)V", output,
            java.longs(events.starts, events.size), java.longs(events.ends, events.size),
            java.bytes(events.kinds, events.size), java.arrays("[J", events.column_count, values),
            java.arrays("[B", events.column_count, nulls),
            java.arrays("[B", events.column_count, text));
}

void give(const Java& java, whilst_run* run, const whilst_result& result, bool as_text,
          std::span<const jlong> encoders, jobject taker) {
  const auto output = static_cast<jint>(result.output);
  const auto text = [&] {
    whilst_bytes lines{};
    java.check(whilst_run_result_text(run, &lines));
    return java.bytes(lines);
  };
  if (result.kind == WHILST_RESULT_CTI) {
    java.call(taker, "onCti", "(IJ)V", output, result.cti);
  } else if (result.kind != WHILST_RESULT_EVENTS) {
    java.call(taker, "onReject", "(I[B)V", result.kind - WHILST_RESULT_BAD_RECORD, text());
  } else if (result.output < encoders.size() && encoders[result.output] != 0) {
    java.call(taker, "onText", "(I[B)V", output,
              java.bytes(encode_messages(encoders[result.output], run)));
  } else if (as_text) {
    java.call(taker, "onText", "(I[B)V", output, text());
  } else {
    give_events(java, output, *result.events, taker);
  }
}

}  // namespace

extern "C" {

JNIEXPORT void Java_whilst_flink_Native_compile(JNIEnv* env, jclass /*native*/, jbyteArray name,
                                                jbyteArray script, jobjectArray flags,
                                                jobject describer) {
  from_java(env, [&](const Java& java) {
    const auto texts = java.read_each(flags, [&](jobject flag) { return java.read_bytes(flag); });
    std::vector<const char*> list;
    for (const std::string& text : texts) list.push_back(text.c_str());
    list.push_back(nullptr);
    whilst_query* query = nullptr;
    java.check(whilst_compile(java.read_bytes(name).c_str(), java.read_bytes(script).c_str(),
                              list.data(), &query));
    describe(java, QueryPtr(query, whilst_query_free).get(), describer);
  });
}

JNIEXPORT jlong Java_whilst_flink_Native_newRun(JNIEnv* env, jclass /*native*/, jbyteArray query,
                                                jint groups, jint first, jint own) {
  return from_java(env, [&](const Java& java) {
    whilst_run* run = nullptr;
    java.check(whilst_run_new_groups(load_query(java, query).get(), count(groups), count(first),
                                     count(own), &run));
    return reinterpret_cast<jlong>(run);
  });
}

JNIEXPORT void Java_whilst_flink_Native_freeRun(JNIEnv* /*env*/, jclass /*native*/, jlong run) {
  whilst_run_free(run_of(run));
}

JNIEXPORT void Java_whilst_flink_Native_pushParcel(JNIEnv* env, jclass /*native*/, jlong run,
                                                   jbyteArray parcel) {
  from_java(env, [&](const Java& java) {
    java.check(whilst_run_push_parcel(run_of(run), view_of(java.read_bytes(parcel))));
  });
}

JNIEXPORT void Java_whilst_flink_Native_pushCti(JNIEnv* env, jclass /*native*/, jlong run,
                                                jlong cti) {
  from_java(env, [&](const Java& java) {
    java.check(whilst_run_push_cti(run_of(run), WHILST_EVERY_INPUT, cti));
  });
}

JNIEXPORT void Java_whilst_flink_Native_takeResults(JNIEnv* env, jclass /*native*/, jlong run,
                                                    jboolean as_text, jlongArray encoders,
                                                    jobject taker) {
  from_java(env, [&](const Java& java) {
    const std::vector<jlong> own_encoders = java.read_longs(encoders, SIZE_MAX);
    const whilst_result* result = nullptr;
    for (;;) {
      java.check(whilst_run_take(run_of(run), &result));
      if (result == nullptr) return;
      java.in_frame(
          [&] { give(java, run_of(run), *result, as_text == JNI_TRUE, own_encoders, taker); });
    }
  });
}

JNIEXPORT jlong Java_whilst_flink_Native_snapshotGroup(JNIEnv* env, jclass /*native*/, jlong run,
                                                       jint group) {
  return from_java(env, [&](const Java& java) {
    whilst_snapshot* snapshot = nullptr;
    java.check(whilst_run_snapshot(run_of(run), count(group), &snapshot));
    return reinterpret_cast<jlong>(snapshot);
  });
}

JNIEXPORT jbyteArray Java_whilst_flink_Native_snapshotBytes(JNIEnv* env, jclass /*native*/,
                                                            jlong snapshot) {
  return from_java(env, [&](const Java& java) {
    whilst_bytes state{};
    java.check(whilst_snapshot_to_bytes(snapshot_of(snapshot), &state));
    return java.bytes(state);
  });
}

JNIEXPORT void Java_whilst_flink_Native_freeSnapshot(JNIEnv* /*env*/, jclass /*native*/,
                                                     jlong snapshot) {
  whilst_snapshot_free(snapshot_of(snapshot));
}

JNIEXPORT void Java_whilst_flink_Native_restoreGroup(JNIEnv* env, jclass /*native*/, jlong run,
                                                     jint group, jbyteArray state) {
  from_java(env, [&](const Java& java) {
    java.check(whilst_run_restore(run_of(run), count(group), view_of(java.read_bytes(state))));
  });
}

JNIEXPORT jlong Java_whilst_flink_Native_newRouter(JNIEnv* env, jclass /*native*/, jbyteArray query,
                                                   jint groups) {
  return from_java(env, [&](const Java& java) {
    whilst_router* router = nullptr;
    java.check(whilst_router_new(load_query(java, query).get(), count(groups), &router));
    return reinterpret_cast<jlong>(router);
  });
}

JNIEXPORT void Java_whilst_flink_Native_freeRouter(JNIEnv* /*env*/, jclass /*native*/,
                                                   jlong router) {
  whilst_router_free(router_of(router));
}

JNIEXPORT void Java_whilst_flink_Native_route(JNIEnv* env, jclass /*native*/, jlong router,
                                              jint input, jint rows, jlongArray starts,
                                              jlongArray ends, jbyteArray kinds,
                                              jobjectArray values, jobjectArray nulls,
                                              jobjectArray texts) {
  from_java(env, [&](const Java& java) {
    const std::size_t size = count(rows);
    const auto own_starts = java.read_longs(starts, size);
    const auto own_ends = java.read_longs(ends, size);
    const std::string own_kinds = java.read_bytes(kinds, size);
    const auto own_values =
        java.read_each(values, [&](jobject each) { return java.read_longs(each, size + 1); });
    const auto own_nulls =
        java.read_each(nulls, [&](jobject each) { return java.read_bytes(each, size); });
    const auto own_texts =
        java.read_each(texts, [&](jobject each) { return java.read_bytes(each); });
    std::vector<whilst_column> columns;
    for (std::size_t i = 0; i < own_values.size(); ++i) {
      const bool has_nulls = own_nulls[i].find('\1') != std::string::npos;
      columns.push_back({own_values[i].data(), has_nulls ? flags_or_null(own_nulls[i]) : nullptr,
                         own_texts[i].data()});
    }
    const whilst_batch batch{
        size,           own_starts.data(), data_or_null(own_ends), flags_or_null(own_kinds),
        columns.size(), columns.data()};
    java.check(whilst_router_push(router_of(router), count(input), &batch));
  });
}

JNIEXPORT void Java_whilst_flink_Native_endInput(JNIEnv* env, jclass /*native*/, jlong router,
                                                 jint input) {
  from_java(env, [&](const Java& java) {
    java.check(whilst_router_end_input(router_of(router), count(input)));
  });
}

JNIEXPORT void Java_whilst_flink_Native_setShare(JNIEnv* env, jclass /*native*/, jlong router,
                                                 jint input, jint share, jint shares) {
  from_java(env, [&](const Java& java) {
    java.check(
        whilst_router_set_share(router_of(router), count(input), count(share), count(shares)));
  });
}

JNIEXPORT jlongArray Java_whilst_flink_Native_read(JNIEnv* env, jclass /*native*/, jlong router,
                                                   jint records) {
  return from_java(env, [&](const Java& java) {
    const whilst_progress* progress = nullptr;
    java.check(whilst_router_read(router_of(router), count(records), &progress));
    const std::array both{progress->cti, static_cast<std::int64_t>(progress->records)};
    return java.longs(both.data(), both.size());
  });
}

JNIEXPORT void Java_whilst_flink_Native_takeParcels(JNIEnv* env, jclass /*native*/, jlong router,
                                                    jobject taker) {
  from_java(env, [&](const Java& java) {
    const whilst_parcel* parcel = nullptr;
    for (;;) {
      java.check(whilst_router_take(router_of(router), &parcel));
      if (parcel == nullptr) return;
      java.in_frame([&] {
        java.call(taker, "onParcel", "(I[B)V", static_cast<jint>(parcel->key_group),
                  java.bytes(parcel->bytes));
      });
    }
  });
}

JNIEXPORT jbyteArray Java_whilst_flink_Native_saveRouter(JNIEnv* env, jclass /*native*/,
                                                         jlong router) {
  return from_java(env, [&](const Java& java) {
    whilst_bytes state{};
    java.check(whilst_router_save(router_of(router), &state));
    return java.bytes(state);
  });
}

JNIEXPORT void Java_whilst_flink_Native_restoreRouter(JNIEnv* env, jclass /*native*/, jlong router,
                                                      jbyteArray state) {
  from_java(env, [&](const Java& java) {
    java.check(whilst_router_restore(router_of(router), view_of(java.read_bytes(state))));
  });
}

}  // extern "C"

}  // namespace whilst::flink
