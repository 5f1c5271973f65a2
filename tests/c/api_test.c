// whilst.h, from plain C. The argument is a folder of what version 1 of the formats stored.

#include "checks.h"

enum { kMostText = 4096 };

static const char* const kCounts =
    "CREATE INPUT e (k INT) WITH (unit = 'ticks', delay = 2);"
    "SELECT k, count(*) AS n FROM e GROUP BY k, TUMBLE(10)";

static whilst_query* compile(const char* script, const char* flag, const char* value) {
  const char* flags[] = {flag, value, NULL};
  whilst_query* query = NULL;
  OK(whilst_compile("test.sql", script, flags, &query));
  return query;
}

/// Frees the query, which the run does not need.
static whilst_run* run_whole(whilst_query* query) {
  whilst_run* run = NULL;
  OK(whilst_run_new(query, &run));
  whilst_query_free(query);
  return run;
}

static void push_point(whilst_run* run, int64_t time, int64_t key) {
  const whilst_column column = {&key, NULL, NULL};
  OK(whilst_run_push(run, 0, &(whilst_batch){1, &time, NULL, NULL, 1, &column}));
}

static void expect_results(whilst_run* run, const char* expected, int line) {
  char all[kMostText] = "";
  const whilst_result* result = NULL;
  for (OK(whilst_run_take(run, &result)); result; OK(whilst_run_take(run, &result))) {
    whilst_bytes text;
    OK(whilst_run_result_text(run, &text));
    char* end = all + strlen(all);
    const size_t room = sizeof all - strlen(all);
    if (result->kind != WHILST_RESULT_CTI) {
      snprintf(end, room, "%.*s", (int)text.size, text.data);
    } else if (result->cti != WHILST_FOREVER) {
      snprintf(end, room, "CTI %d\n", (int)result->cti);
    }
  }
  check_that(strcmp(all, expected) == 0, all, line);
}
#define EXPECT_RESULTS(run, expected) expect_results(run, expected, __LINE__)

static void a_query_is_described(void) {
  whilst_query* query = compile(kCounts, "--format", "csv");
  const whilst_description* description = whilst_query_describe(query);
  CHECK(description->input_count == 1 && description->output_count == 1);
  CHECK(description->counts_ticks && description->is_divisible);
  CHECK(strcmp(description->division, "`e` by k") == 0);
  CHECK(strstr(description->plan, "aggregate over TUMBLE(10)") != NULL);
  CHECK(strcmp(whilst_query_input(query, 0)->fields[0].name, "k") == 0);
  CHECK(whilst_query_input(query, 1) == NULL);
  const whilst_stream* output = whilst_query_output(query, 0);
  CHECK(output->field_count == 2 && output->fields[1].type == WHILST_TYPE_INT);
  CHECK(strcmp(output->header, "start,end,k,n\n") == 0);
  whilst_query_free(query);
}

static void a_whole_run_advances_as_its_script_says(void) {
  whilst_run* run = run_whole(compile(kCounts, "--format", "csv"));
  push_point(run, 1, 7);
  push_point(run, 13, 7);
  EXPECT_RESULTS(run, "0,10,7,1\nCTI 10\n");
  push_point(run, 3, 8);
  EXPECT_RESULTS(run,
                 "{\"input\":\"e\",\"file\":\"\",\"line\":0,\"kind\":\"late\",\"reason\":\"a late "
                 "event: it starts at 3, before the CTI of 11; `delay = 10` would have admitted "
                 "it\",\"text\":\"{\\\"time\\\":3,\\\"k\\\":8}\"}\n");
  whilst_run_free(run);
}

/// Windows come out as a record batch, which another run takes as its events.
static void results_go_on_as_arrow(void) {
  whilst_run* first = run_whole(compile(kCounts, "--format", "csv"));
  whilst_run* second = run_whole(compile(
      "CREATE INPUT w (n DOUBLE) WITH (unit = 'ticks'); SELECT n FROM w", "--format", "csv"));
  struct ArrowSchema schema;
  struct ArrowArray batch;
  const whilst_result* result = NULL;
  FAILS(whilst_run_result_arrow(first, &schema, &batch), WHILST_ERROR_QUERY, "no events");
  push_point(first, 1, 7);
  push_point(first, 13, 7);
  OK(whilst_run_take(first, &result));
  OK(whilst_run_result_arrow(first, &schema, &batch));
  whilst_run_free(first);
  CHECK(batch.length == 1 && schema.n_children == 4 && strcmp(schema.children[2]->name, "k") == 0);
  CHECK(*(const int64_t*)batch.children[2]->buffers[1] == 7);
  OK(whilst_run_push_arrow(second, 0, &schema, &batch));
  CHECK(schema.release == NULL && batch.release == NULL);
  FAILS(whilst_run_push_arrow(second, 0, &schema, &batch), WHILST_ERROR_QUERY, "released");
  EXPECT_RESULTS(second, "0,10,1.0\n");
  whilst_run_free(second);
}

static void only_ctis_advance_key_groups(void) {
  whilst_query* query = compile(kCounts, "--format", "csv");
  whilst_run* run = NULL;
  OK(whilst_run_new_groups(query, 4, 0, 4, &run));
  push_point(run, 13, 7);
  push_point(run, 1, 7);
  EXPECT_RESULTS(run, "");
  OK(whilst_run_push_cti(run, 0, 10));
  EXPECT_RESULTS(run, "0,10,7,1\nCTI 10\n");
  whilst_run_free(run);
  whilst_query_free(query);
}

static bool has_text(const whilst_column* column, const char* text) {
  const int64_t* offsets = column->values;
  if (offsets[1] != (int64_t)strlen(text)) return false;
  return strncmp(column->text, text, strlen(text)) == 0;
}

static void every_type_goes_in_and_comes_out(void) {
  whilst_run* run =
      run_whole(compile("CREATE INPUT e (b BOOL, x DOUBLE, t TIMESTAMP, s STRING, j JSON, u UUID, "
                        "d DECIMAL(5, 2), n INT);"
                        "SELECT * FROM e",
                        NULL, NULL));
  const int64_t word = 5;
  const double real = -0.5;
  const whilst_column columns[] = {
      {&word, NULL, NULL},
      {&real, NULL, NULL},
      {&word, NULL, NULL},
      {(int64_t[]){1, 3}, NULL, "_\xC3\xA9"},
      {(int64_t[]){0, 8}, NULL, "{\"a\": 1}"},
      {(int64_t[]){0, 36}, NULL, "3F1C9A52-7B0E-4D6A-9C41-0A5E8D2B7F10"},
      {(int64_t[]){0, 3}, NULL, "1.5"},
      {NULL, NULL, NULL}};
  OK(whilst_run_push(run, 0, &(whilst_batch){1, &word, NULL, NULL, 8, columns}));
  const whilst_result* result = NULL;
  OK(whilst_run_take(run, &result));
  CHECK(result->kind == WHILST_RESULT_EVENTS && result->events->size == 1 &&
        result->events->ends[0] == 6);
  const whilst_column* out = result->events->columns;
  CHECK(*(const int64_t*)out[0].values == 1 && *(const double*)out[1].values == real);
  CHECK(*(const int64_t*)out[2].values == 5 && out[2].nulls == NULL && out[7].nulls[0] == 1);
  CHECK(has_text(&out[3], "\xC3\xA9") && has_text(&out[4], "{\"a\":1}") &&
        has_text(&out[6], "1.50"));
  CHECK(has_text(&out[5], "3f1c9a52-7b0e-4d6a-9c41-0a5e8d2b7f10"));
  whilst_run_free(run);
}

static void expect_bad_record(whilst_run* run, const char* words) {
  const whilst_result* result = NULL;
  do {
    OK(whilst_run_take(run, &result));
    CHECK(result != NULL);
  } while (result->kind != WHILST_RESULT_BAD_RECORD);
  whilst_bytes text;
  char line[kMostText];
  OK(whilst_run_result_text(run, &text));
  snprintf(line, sizeof line, "%.*s", (int)text.size, text.data);
  check_that(strstr(line, words) != NULL, line, __LINE__);
}

static void text_that_does_not_fit_is_a_bad_record(void) {
  whilst_run* run = run_whole(
      compile("CREATE INPUT e (j JSON) WITH (shape = 'table'); SELECT j FROM e", NULL, NULL));
  const whilst_column column = {(int64_t[]){0, 1, 2, 3}, NULL, "{7\xFF"};
  OK(whilst_run_push(run, 0, &(whilst_batch){3, NULL, NULL, NULL, 1, &column}));
  expect_bad_record(run, "column `j`");
  expect_bad_record(run, "not UTF-8");
  whilst_run_free(run);
}

static void a_decimal_is_not_rounded(void) {
  whilst_run* run = run_whole(compile(
      "CREATE INPUT e (d DECIMAL(5, 2)) WITH (shape = 'table'); SELECT d FROM e", NULL, NULL));
  const whilst_column column = {(int64_t[]){0, 5, 10}, NULL, "1.2301.239"};
  OK(whilst_run_push(run, 0, &(whilst_batch){2, NULL, NULL, NULL, 1, &column}));
  expect_bad_record(run, "more decimals than DECIMAL(5, 2)\",\"text\":\"{\\\"d\\\":\\\"1.239");
  whilst_run_free(run);
}

static void an_end_edge_with_no_start_is_shown(void) {
  whilst_run* run = run_whole(compile(kCounts, NULL, NULL));
  const uint8_t kinds[] = {WHILST_EVENT_INTERVAL, WHILST_EVENT_END_EDGE};
  const whilst_column column = {(int64_t[]){7, 8}, NULL, NULL};
  OK(whilst_run_push(run, 0,
                     &(whilst_batch){2, (int64_t[]){1, 1}, (int64_t[]){2, 2}, kinds, 1, &column}));
  OK(whilst_run_push_cti(run, 0, 5));
  expect_bad_record(run, "\\\"end\\\":2,\\\"k\\\":8}");
  whilst_run_free(run);
}

static void a_policy_of_fail_ends_the_run(void) {
  whilst_run* run = run_whole(compile(kCounts, "--with", "e.late=fail"));
  push_point(run, 9, 1);
  push_point(run, 1, 1);
  const whilst_result* result = NULL;
  FAILS(whilst_run_take(run, &result), WHILST_ERROR_REJECT, "a late event");
  FAILS(whilst_run_push_cti(run, 0, 20), WHILST_ERROR_REJECT, "a late event");
  whilst_run_free(run);
}

static void wrong_scripts_are_refused(void) {
  whilst_query* query = NULL;
  FAILS(whilst_compile("a.sql", "SELECT v FROM", NULL, &query), WHILST_ERROR_QUERY, "a.sql:1:14");
  FAILS(whilst_compile("a.sql", NULL, NULL, &query), WHILST_ERROR_QUERY, "the script is NULL");
  FAILS(whilst_compile("a.sql", kCounts, (const char*[]){"--set", NULL}, &query),
        WHILST_ERROR_QUERY, "no value");
  FAILS(whilst_compile("a.sql", kCounts, (const char*[]){"--plugin", "x", NULL}, &query),
        WHILST_ERROR_QUERY, "no flag `--plugin`");
  FAILS(whilst_compile("a.sql", kCounts, (const char*[]){"-i", "e=absent.csv", NULL}, &query),
        WHILST_ERROR_RUN, "absent.csv");
  FAILS(whilst_query_from_bytes((whilst_bytes){"nonsense", 8}, &query), WHILST_ERROR_RUN,
        "compiled query");
  CHECK(query == NULL);
}

static void wrong_calls_change_nothing(void) {
  whilst_query* query = compile(kCounts, "--sorted", NULL);
  whilst_run* run = NULL;
  FAILS(whilst_run_new_groups(query, 2, 0, 1, &run), WHILST_ERROR_QUERY, "`result` is sorted");
  FAILS(whilst_run_new_groups(query, 1, 1, 1, &run), WHILST_ERROR_QUERY, "are not some of 1");
  run = run_whole(query);
  const int64_t one = 1;
  const uint8_t kind = 9;
  const whilst_column column = {&one, NULL, NULL};
  FAILS(whilst_run_push(run, 1, &(whilst_batch){0}), WHILST_ERROR_QUERY, "no input number 1");
  FAILS(whilst_run_push(run, 0, &(whilst_batch){0}), WHILST_ERROR_QUERY, "needs 1 column");
  FAILS(whilst_run_push(run, 0, &(whilst_batch){1, NULL, NULL, NULL, 1, &column}),
        WHILST_ERROR_QUERY, "no starts");
  FAILS(whilst_run_push(run, 0, &(whilst_batch){1, &one, &one, &kind, 1, &column}),
        WHILST_ERROR_QUERY, "whilst_event_kind");
  FAILS(whilst_run_push_parcel(run, (whilst_bytes){"cut", 3}), WHILST_ERROR_RUN, "damaged");
  push_point(run, 1, 7);
  whilst_bytes state;
  FAILS(whilst_run_save(run, 0, &state), WHILST_ERROR_QUERY, "take every result");
  OK(whilst_run_push_cti(run, WHILST_EVERY_INPUT, WHILST_FOREVER));
  EXPECT_RESULTS(run, "{\"start\":0,\"end\":10,\"k\":7,\"n\":1}\n");
  whilst_run_free(run);
}

static whilst_bytes read_stored(const char* folder, const char* name) {
  char path[kMostText];
  snprintf(path, sizeof path, "%s/hosted/%s", folder, name);
  return read_file(path);
}

/// The group has two events with the key 7, and the parcel a third.
static void what_version_1_stored_is_restored(const char* folder) {
  enum { kGroups = 24, kGroup = 12 };
  const whilst_bytes stored[] = {read_stored(folder, "query"), read_stored(folder, "key-group"),
                                 read_stored(folder, "parcel")};
  whilst_query* query = NULL;
  whilst_run* run = NULL;
  OK(whilst_query_from_bytes(stored[0], &query));
  OK(whilst_run_new_groups(query, kGroups, 0, kGroups, &run));
  FAILS(whilst_run_restore(run, kGroup + 1, stored[1]), WHILST_ERROR_QUERY,
        "the state is of key group");
  FAILS(whilst_run_restore(run, kGroup, (whilst_bytes){stored[1].data, stored[1].size - 1}),
        WHILST_ERROR_RUN, "key group");
  OK(whilst_run_restore(run, kGroup, stored[1]));
  OK(whilst_run_push_parcel(run, stored[2]));
  push_point(run, 4, 7);
  OK(whilst_run_push_cti(run, 0, WHILST_FOREVER));
  EXPECT_RESULTS(run, "{\"start\":0,\"end\":10,\"k\":7,\"n\":4}\n");
  whilst_run_free(run);

  whilst_query_free(query);

  query =
      compile("CREATE INPUT e (k INT) WITH (unit = 'ticks'); SELECT DISTINCT k FROM e", NULL, NULL);
  OK(whilst_run_new_groups(query, kGroups, kGroup, 1, &run));
  FAILS(whilst_run_restore(run, kGroup, stored[1]), WHILST_ERROR_QUERY, "a different query");
  whilst_run_free(run);
  whilst_query_free(query);
  for (size_t i = 0; i < 3; ++i) free((void*)stored[i].data);
}

/// The stored router had read both records of hosts.csv, and not yet its end.
static whilst_error* resume_reading(const char* folder, const char* file, uint64_t* records) {
  char place[kMostText];
  snprintf(place, sizeof place, "e=%s/%s", folder, file);
  whilst_query* query = compile("SELECT * FROM e", "-i", place);
  whilst_run* run = NULL;
  FAILS(whilst_run_new(query, &run), WHILST_ERROR_QUERY, "input e has a file");
  whilst_router* router = NULL;
  OK(whilst_router_new(query, 1, &router));
  const whilst_bytes state = read_stored(folder, "router");
  OK(whilst_router_restore(router, state));
  const whilst_progress* progress = NULL;
  whilst_error* error = NULL;
  do {
    error = whilst_router_read(router, 100, &progress);
  } while (error == NULL && progress->cti != WHILST_FOREVER);
  if (error == NULL) *records = progress->records;
  free((void*)state.data);
  whilst_router_free(router);
  whilst_query_free(query);
  return error;
}

static void a_router_resumes_only_its_own_file(const char* folder) {
  uint64_t records = 0;
  OK(resume_reading(folder, "hosts.csv", &records));
  CHECK(records == 1);
  FAILS(resume_reading(folder, "racks.csv", &records), WHILST_ERROR_QUERY, "does not begin with");
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  a_query_is_described();
  a_whole_run_advances_as_its_script_says();
  results_go_on_as_arrow();
  only_ctis_advance_key_groups();
  every_type_goes_in_and_comes_out();
  text_that_does_not_fit_is_a_bad_record();
  a_decimal_is_not_rounded();
  an_end_edge_with_no_start_is_shown();
  a_policy_of_fail_ends_the_run();
  wrong_scripts_are_refused();
  wrong_calls_change_nothing();
  what_version_1_stored_is_restored(arguments[1]);
  a_router_resumes_only_its_own_file(arguments[1]);
  return 0;
}
