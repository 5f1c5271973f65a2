// run_in_groups SCRIPT [FLAG...] prints what a script's files give in six key groups, or in one.
// It reads three records at a time. After each such step it saves everything, and goes on with a
// new router, and with the groups shared among another number of new runs. Two routers share the
// files of a lone input, if they can.

#include "checks.h"

enum { kGroups = 6 };

typedef struct Cluster {
  size_t groups;
  size_t run_count;
  whilst_run* runs[kGroups];
  size_t router_count;
  whilst_router* routers[2];
} Cluster;

static Cluster start(const whilst_query* query, size_t router_count, size_t step) {
  Cluster cluster = {1, 1, {NULL}, router_count, {NULL}};
  if (whilst_query_describe(query)->is_divisible) {
    cluster.groups = kGroups;
    cluster.run_count = 1 + step % 3;
  }
  const size_t each = cluster.groups / cluster.run_count;
  for (size_t i = 0; i < cluster.run_count; ++i)
    OK(whilst_run_new_groups(query, cluster.groups, i * each, each, &cluster.runs[i]));
  for (size_t i = 0; i < router_count; ++i) {
    OK(whilst_router_new(query, cluster.groups, &cluster.routers[i]));
    if (router_count > 1) OK(whilst_router_set_share(cluster.routers[i], 0, i, router_count));
  }
  return cluster;
}

static void stop(const Cluster* cluster) {
  for (size_t i = 0; i < cluster->run_count; ++i) whilst_run_free(cluster->runs[i]);
  for (size_t i = 0; i < cluster->router_count; ++i) whilst_router_free(cluster->routers[i]);
}

static whilst_run* run_with(const Cluster* cluster, size_t group) {
  return cluster->runs[group * cluster->run_count / cluster->groups];
}

static void print_results(whilst_run* run) {
  const whilst_result* result = NULL;
  for (OK(whilst_run_take(run, &result)); result; OK(whilst_run_take(run, &result))) {
    whilst_bytes text;
    OK(whilst_run_result_text(run, &text));
    if (text.size > 0) fwrite(text.data, 1, text.size, stdout);
  }
}

static const whilst_progress* route(const Cluster* cluster, whilst_router* router) {
  const whilst_progress* progress = NULL;
  OK(whilst_router_read(router, 3, &progress));
  const whilst_parcel* parcel = NULL;
  for (OK(whilst_router_take(router, &parcel)); parcel; OK(whilst_router_take(router, &parcel)))
    OK(whilst_run_push_parcel(run_with(cluster, parcel->key_group), parcel->bytes));
  return progress;
}

/// Whether there is more to read.
static bool take_step(const Cluster* cluster) {
  for (;;) {
    int64_t cti = WHILST_FOREVER;
    bool has_read = false;
    for (size_t i = 0; i < cluster->router_count; ++i) {
      const whilst_progress* progress = route(cluster, cluster->routers[i]);
      if (progress->cti < cti) cti = progress->cti;
      if (progress->records > 0) has_read = true;
    }
    for (size_t i = 0; i < cluster->run_count; ++i) {
      OK(whilst_run_push_cti(cluster->runs[i], WHILST_EVERY_INPUT, cti));
      print_results(cluster->runs[i]);
    }
    if (has_read || cti == WHILST_FOREVER) return cti != WHILST_FOREVER;
  }
}

/// A snapshot holds the state as it was, whatever the run does next.
static void move_by_snapshot(whilst_run* from, whilst_run* to, size_t group, bool is_last) {
  whilst_snapshot* snapshot = NULL;
  OK(whilst_run_snapshot(from, group, &snapshot));
  if (is_last) OK(whilst_run_push_cti(from, WHILST_EVERY_INPUT, WHILST_FOREVER));
  whilst_bytes state;
  OK(whilst_snapshot_to_bytes(snapshot, &state));
  OK(whilst_run_restore(to, group, state));
  whilst_snapshot_free(snapshot);
}

static void move_state(const Cluster* from, const Cluster* to) {
  whilst_bytes state;
  for (size_t group = 0; group < from->groups; ++group) {
    if (group % 2 == 1) {
      move_by_snapshot(run_with(from, group), run_with(to, group), group,
                       group + 1 == from->groups);
    } else {
      OK(whilst_run_save(run_with(from, group), group, &state));
      OK(whilst_run_restore(run_with(to, group), group, state));
    }
  }
  for (size_t i = 0; i < from->router_count; ++i) {
    OK(whilst_router_save(from->routers[i], &state));
    OK(whilst_router_restore(to->routers[i], state));
  }
}

int main(int count, char** arguments) {
  CHECK(count > 1);
  const whilst_bytes script = read_file(arguments[1]);
  whilst_query* compiled = NULL;
  whilst_query* query = NULL;
  OK(whilst_compile(arguments[1], script.data, (const char* const*)arguments + 2, &compiled));
  OK(whilst_query_from_bytes(whilst_query_to_bytes(compiled), &query));
  const whilst_description* described = whilst_query_describe(compiled);
  const size_t router_count =
      described->input_count == 1 && whilst_query_input(compiled, 0)->most_shares > 1 ? 2 : 1;
  whilst_query_free(compiled);
  free((void*)script.data);
  fprintf(stderr, "%s%s\n", whilst_query_describe(query)->division,
          router_count > 1 ? ", in two shares" : "");

  Cluster cluster = start(query, router_count, 0);
  for (size_t step = 1; take_step(&cluster); ++step) {
    const Cluster next = start(query, router_count, step);
    move_state(&cluster, &next);
    stop(&cluster);
    cluster = next;
  }
  stop(&cluster);
  whilst_query_free(query);
  return 0;
}
