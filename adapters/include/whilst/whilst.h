// Whilst for C, and for bindings to other languages. docs/c.md has an example.
//
// A call that can fail returns NULL, or an error for the caller to free. Nothing is printed, and no
// thread outlasts a call. Text is UTF-8. One thread at a time may use a run or a router, and any
// number a query; none of them depends on another's lifetime. The library copies what it is given.
// What it gives is valid until the next call on the same run or router, or as long as the query.

#ifndef WHILST_H
#define WHILST_H

// NOLINTBEGIN(modernize-*, performance-enum-size): this is C.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <whilst/arrow_abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A time is nanoseconds since 1970, or ticks.
#define WHILST_ALWAYS INT64_MIN
#define WHILST_FOREVER INT64_MAX
#define WHILST_EVERY_INPUT SIZE_MAX

const char* whilst_version(void);

typedef struct whilst_bytes {
  const char* data;
  size_t size;
} whilst_bytes;

// Errors

typedef enum whilst_error_kind {
  /// The script, a flag or the call is wrong, whatever the data. The call has changed nothing.
  WHILST_ERROR_QUERY,
  /// A late or bad record whose policy is `fail`. It ends the run or the router.
  WHILST_ERROR_REJECT,
  /// Anything else, such as a missing file or damaged bytes.
  WHILST_ERROR_RUN,
} whilst_error_kind;

typedef struct whilst_error {
  whilst_error_kind kind;
  const char* message;
} whilst_error;

/// Like each of the calls that free, it takes NULL too.
void whilst_error_free(whilst_error* error);

// Batches

typedef enum whilst_type {
  WHILST_TYPE_NULL,
  // An int64_t each: 0 or 1, a number, and nanoseconds.
  WHILST_TYPE_BOOL,
  WHILST_TYPE_INT,
  WHILST_TYPE_TIMESTAMP,
  WHILST_TYPE_DURATION,
  // A double each.
  WHILST_TYPE_DOUBLE,
  // Text.
  WHILST_TYPE_STRING,
  WHILST_TYPE_JSON,
  WHILST_TYPE_UUID,
  WHILST_TYPE_DECIMAL,
} whilst_type;

typedef struct whilst_column {
  /// One for each row. For text, one more than that: row i is from `text + values[i]` up to
  /// `text + values[i + 1]`, and they are int64_t. NULL if every row is null.
  const void* values;
  /// 1 for each row that is null, or NULL if none is.
  const uint8_t* nulls;
  const char* text;
} whilst_column;

typedef enum whilst_event_kind {
  WHILST_EVENT_INTERVAL,
  WHILST_EVENT_START_EDGE,
  /// It ends the open event that has its start and values.
  WHILST_EVENT_END_EDGE,
} whilst_event_kind;

typedef struct whilst_batch {
  size_t size;
  /// May be NULL for a table.
  const int64_t* starts;
  /// NULL if all are points, as they are for an input of that shape. A start edge's means nothing.
  const int64_t* ends;
  /// A whilst_event_kind each, or NULL if there are no edges.
  const uint8_t* kinds;
  size_t column_count;
  const whilst_column* columns;
} whilst_batch;

// Queries

typedef struct whilst_query whilst_query;

/// `name` is for messages, and the script's paths are relative to the folder in it. `flags` is NULL
/// or ends with one. They are those of `whilst run` that bind a script, each followed by its value:
/// -i, -o, --with, --set, --format, --shape and --time-format; --sorted; and `--feed INPUT`.
///
/// A file input's columns are inferred now, and a router reads it. The caller feeds the others, and
/// any that --feed names. Late and bad records are by default left out.
whilst_error* whilst_compile(const char* name, const char* script, const char* const* flags,
                             whilst_query** query);
void whilst_query_free(whilst_query* query);

/// For another process, which then need not infer the columns.
whilst_bytes whilst_query_to_bytes(const whilst_query* query);
whilst_error* whilst_query_from_bytes(whilst_bytes bytes, whilst_query** query);

typedef enum whilst_shape {
  WHILST_SHAPE_INTERVAL,
  WHILST_SHAPE_EDGE,
  WHILST_SHAPE_POINT,
  WHILST_SHAPE_TABLE,
} whilst_shape;

typedef struct whilst_field {
  const char* name;
  whilst_type type;
} whilst_field;

/// An input or an output. A later release may add members at the end, as it may to each struct that
/// only the library makes.
typedef struct whilst_stream {
  const char* name;
  size_t field_count;
  const whilst_field* fields;
  whilst_shape shape;
  /// Whether some output depends on it.
  bool is_used;
  /// Empty for an input that the caller feeds, or an output that has none.
  const char* place;
  /// For an output: "jsonl", "csv" or "tsv", and the text that comes before its records.
  const char* format;
  const char* header;
  /// For an input with files, in a query from whilst_compile: as whilst_router_set_share needs it.
  size_t most_shares;
} whilst_stream;

typedef struct whilst_description {
  size_t input_count;
  size_t output_count;
  bool counts_ticks;
  /// Whether it can have more than one key group; and by which keys, or why not.
  bool is_divisible;
  const char* division;
  /// As `whilst explain` prints it.
  const char* plan;
  /// What its user should know, a line each.
  const char* notices;
} whilst_description;

const whilst_description* whilst_query_describe(const whilst_query* query);
/// They are numbered from 0, in the script's order. NULL past the last.
const whilst_stream* whilst_query_input(const whilst_query* query, size_t input);
const whilst_stream* whilst_query_output(const whilst_query* query, size_t output);

// Runs

typedef struct whilst_run whilst_run;

/// Runs the whole query, as key group 0. Its inputs' CTIs move as the script says. The caller must
/// feed them all; for files, use the next call and a router.
whilst_error* whilst_run_new(const whilst_query* query, whilst_run** run);
/// Runs `count` key groups from `first` on, out of `key_groups`. Only whilst_run_push_cti moves
/// their CTIs, since none of them sees all the events.
whilst_error* whilst_run_new_groups(const whilst_query* query, size_t key_groups, size_t first,
                                    size_t count, whilst_run** run);
void whilst_run_free(whilst_run* run);

/// These three only queue. Each event must belong to one of the run's groups.
whilst_error* whilst_run_push(whilst_run* run, size_t input, const whilst_batch* batch);
whilst_error* whilst_run_push_parcel(whilst_run* run, whilst_bytes parcel);
/// WHILST_FOREVER ends the input. `input` may be WHILST_EVERY_INPUT.
whilst_error* whilst_run_push_cti(whilst_run* run, size_t input, int64_t cti);
/// As whilst_run_push, for record batches that have the input's times and columns by name. These
/// two take over what they are given, also where they fail, and hold it until its rows are done
/// with.
whilst_error* whilst_run_push_arrow(whilst_run* run, size_t input, struct ArrowSchema* schema,
                                    struct ArrowArray* batch);
whilst_error* whilst_run_push_arrow_stream(whilst_run* run, size_t input,
                                           struct ArrowArrayStream* stream);

typedef enum whilst_result_kind {
  WHILST_RESULT_EVENTS,
  /// For all the run's groups. An output's last is WHILST_FOREVER.
  WHILST_RESULT_CTI,
  // A record that was skipped, dropped, or moved to the CTI.
  WHILST_RESULT_BAD_RECORD,
  WHILST_RESULT_LATE_RECORD,
  WHILST_RESULT_ADJUSTED_RECORD,
} whilst_result_kind;

typedef struct whilst_result {
  whilst_result_kind kind;
  /// For events and CTIs.
  size_t output;
  const whilst_batch* events;
  int64_t cti;
} whilst_result;

/// Works until there is a result. Gives NULL once all that was pushed has been dealt with.
whilst_error* whilst_run_take(whilst_run* run, const whilst_result** result);
/// The result that was last taken, as lines: events in their output's format, a record as
/// `--rejects` writes it, and nothing for a CTI. That result stays valid.
whilst_error* whilst_run_result_text(whilst_run* run, whilst_bytes* text);
/// The events that were last taken, as a record batch with their times in front. The caller
/// releases both, whenever it likes.
whilst_error* whilst_run_result_arrow(whilst_run* run, struct ArrowSchema* schema,
                                      struct ArrowArray* batch);

/// Take every result before saving. Any run that has the group can be restored from it, before
/// anything is pushed or taken, and then gives the results that come after.
whilst_error* whilst_run_save(whilst_run* run, size_t key_group, whilst_bytes* state);
whilst_error* whilst_run_restore(whilst_run* run, size_t key_group, whilst_bytes state);

/// whilst_run_save in two steps. The first copies the group's state. The second takes longer, and
/// another thread may do it while the run goes on. Its bytes last as long as the snapshot.
typedef struct whilst_snapshot whilst_snapshot;

whilst_error* whilst_run_snapshot(whilst_run* run, size_t key_group, whilst_snapshot** snapshot);
whilst_error* whilst_snapshot_to_bytes(whilst_snapshot* snapshot, whilst_bytes* state);
void whilst_snapshot_free(whilst_snapshot* snapshot);

// Routers

/// Sorts events into parcels, each for one key group. Parcels must reach a run in the order in
/// which they were taken, and ahead of any CTI that comes after them.
typedef struct whilst_router whilst_router;

whilst_error* whilst_router_new(const whilst_query* query, size_t key_groups,
                                whilst_router** router);
void whilst_router_free(whilst_router* router);

whilst_error* whilst_router_push(whilst_router* router, size_t input, const whilst_batch* batch);
/// Tells every group that one input has ended, whatever other routers may have.
whilst_error* whilst_router_end_input(whilst_router* router, size_t input);

/// Before the first read: it is to read only this input, and of its files only one share in so
/// many, which are numbered from 0. There may be as many as the input's `most_shares`.
whilst_error* whilst_router_set_share(whilst_router* router, size_t input, size_t share,
                                      size_t shares);

typedef struct whilst_progress {
  /// The least of the files' CTIs: WHILST_FOREVER once they have all been read.
  int64_t cti;
  /// How many of their records this router has sent.
  uint64_t records;
} whilst_progress;

/// Reads a batch of the inputs that have files; the first call says of about how many records. It
/// judges which are late just as `whilst run` does, so only one router may read each file.
whilst_error* whilst_router_read(whilst_router* router, size_t records,
                                 const whilst_progress** progress);

typedef struct whilst_parcel {
  size_t key_group;
  whilst_bytes bytes;
} whilst_parcel;

/// Gives NULL if there is none.
whilst_error* whilst_router_take(whilst_router* router, const whilst_parcel** parcel);

/// How far it has read. Take every parcel first, and restore before the first read. A read then
/// fails if a file does not begin with the records that were read from it.
whilst_error* whilst_router_save(whilst_router* router, whilst_bytes* state);
whilst_error* whilst_router_restore(whilst_router* router, whilst_bytes state);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*, performance-enum-size)

#endif
