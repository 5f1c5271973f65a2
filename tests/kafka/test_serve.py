"""A server with topics in and out."""

import csv
import io
import json
import random
import shutil
import time
from collections import Counter

import fastavro
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions
from records import T0, column, message

COUNTS = "SELECT count(*) AS n FROM t GROUP BY TUMBLE(10s)"


def script(broker, topic, options="delay = 1s", query=COUNTS):
    return f"""
      CREATE INPUT t (n INT) FROM '{broker.place(topic)}' WITH ({options});
      CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point', time_format = 'ms') AS {query};"""


def copying(broker, topic, options="delay = 1s"):
    return script(broker, topic, options, "SELECT n FROM t")


def relaying(broker, source, target, options="shape = 'point'", query="SELECT n FROM t"):
    return f"""
      CREATE INPUT t (n INT) FROM '{broker.place(source)}' WITH (delay = 0);
      CREATE OUTPUT out TO '{broker.place(target)}' WITH ({options}) AS {query};"""


def numbers(whilst, count):
    whilst.until(lambda: len(whilst.rows()) >= count)
    return column(whilst.rows(), "n")


def written(broker, whilst, topic, count):
    whilst.until(lambda: len(broker.read(topic)) >= count)
    return [json.loads(own.value()) for own in broker.read(topic)]


def counts_of(whilst):
    return whilst.status()["inputs"]["t"]


def test_idle_empty_and_new_partitions(broker, whilst):
    topic = broker.topic(3)
    broker.write(topic, [message(1, 0), message(2, 1), message(12, 0)])
    whilst.serve(script(broker, topic))
    assert numbers(whilst, 1) == [2]
    broker.admin.create_partitions([NewPartitions(topic, 4)])[topic].result()
    broker.write(topic, [message(13, 3), message(14, 3)])
    broker.write(topic, [message(21, 1)])
    assert numbers(whilst, 2) == [2, 3]
    assert counts_of(whilst)["late"] == 0


@pytest.mark.parametrize("options", ["delay = 2s, idle = 1s", "delay = 2s, advance = 'clock'"])
def test_the_clock_does_not_overtake_a_backlog(broker, whilst, options):
    topic = broker.topic(3)
    rng = random.Random(3)
    seconds = [n * 0.8 + rng.uniform(0, 2) for n in range(100_000)]
    partitions = rng.choices(range(3), [100, 5, 1], k=len(seconds))
    broker.write(topic, map(message, seconds, partitions))
    whilst.serve(script(broker, topic, options))
    expected = whilst.run(
        f"CREATE INPUT t (n INT) FROM '{broker.place(topic)}';{COUNTS}", "--sorted"
    )
    assert numbers(whilst, len(expected)) == column(expected, "n")
    assert sum(column(expected, "n")) == len(seconds)


def test_a_fast_clock_in_a_backlog_makes_nothing_late(broker, whilst):
    topic = broker.topic(2)
    messages = [
        message(n, n % 2, at=T0 + n * 1000 + (3_600_000 if n == 4 else 0)) for n in range(33)
    ]
    broker.write(topic, messages)
    whilst.serve(script(broker, topic, "time = 'at', unit = 'ms', delay = 1s"))
    assert numbers(whilst, 3) == [9, 10, 10]
    assert counts_of(whilst)["late"] == 0


def test_an_open_transaction_holds_time_back(broker, whilst):
    topic = broker.topic(2)
    slow = broker.producer(**{"transactional.id": topic})
    slow.init_transactions()
    slow.begin_transaction()
    slow.produce(topic, **message(1, 0))
    slow.flush()
    broker.write(topic, [message(2, 1), message(30, 1)])
    whilst.serve(script(broker, topic))
    time.sleep(1)
    slow.commit_transaction()
    assert numbers(whilst, 1) == [2]


def test_a_restart_goes_on_and_the_group_shows_the_lag(broker, whilst):
    topic = broker.topic(2)
    broker.write(topic, [message(0, 0, n=0), message(1, 1, n=1), message(2, 1, n=2)])
    whilst.serve(copying(broker, topic))
    assert numbers(whilst, 3) == [0, 1, 2]
    whilst.stop()
    broker.write(topic, [message(3, 1, n=3)])
    tool = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
    table = broker.tool(
        tool, "--bootstrap-server", broker.address, "--describe", "--group", "whilst-rules"
    )
    lines = sorted(line.split()[2:6] for line in table.splitlines() if f" {topic} " in line)
    assert lines == [["0", "1", "1", "0"], ["1", "2", "3", "1"]]
    whilst.serve(copying(broker, topic))
    assert numbers(whilst, 4) == [0, 1, 2, 3]


def test_with_no_state_a_named_group_says_where_to_go_on(broker, whilst):
    topic = broker.topic()
    for n in range(2):
        broker.write(topic, [message(n, n=n)])
        whilst.serve(copying(broker, topic, "group = 'mine'"), "--state", "none")
        assert numbers(whilst, n + 1) == list(range(n + 1))
        whilst.stop()


def test_since_is_only_for_the_first_start(broker, whilst):
    topic = broker.topic()
    broker.write(topic, [message(0, n=0)])
    whilst.serve(copying(broker, topic, "since = 'latest'"))
    whilst.until(lambda: counts_of(whilst)["kafka"]["partitions"] == 1)
    whilst.stop()
    broker.write(topic, [message(1, n=1)])
    whilst.serve(copying(broker, topic, "since = 'latest'"))
    assert numbers(whilst, 1) == [1]


def test_a_gap_stops_the_server_until_it_is_accepted(broker, whilst):
    topic = broker.topic()
    broker.write(topic, [message(0, n=0)])
    whilst.serve(copying(broker, topic))
    numbers(whilst, 1)
    whilst.stop()
    broker.write(topic, [message(n, n=n) for n in range(1, 6)])
    for removal in broker.admin.delete_records([TopicPartition(topic, 0, 4)]).values():
        removal.result()
    whilst.start(copying(broker, topic))
    assert whilst.server.wait(60) == 1
    assert "offsets 1 to 3 of partition 0 were removed before they were read" in whilst.log()
    whilst.serve(copying(broker, topic, "delay = 1s, gaps = 'skip'"))
    assert numbers(whilst, 3) == [0, 4, 5]
    assert whilst.troubles() == {"topic_gap"}


@pytest.mark.parametrize("state", ["kept", "none"])
def test_a_reload_reads_and_writes_nothing_twice(broker, whilst, state):
    source, target, other = broker.topic(), broker.topic(), broker.topic()
    broker.write(source, [message(0, n=0)])
    whilst.serve(relaying(broker, source, target), "--state", state)
    written(broker, whilst, target, 1)
    changed = relaying(broker, source, target, query='SELECT n + 10 AS n, "$offset" FROM t')
    assert "error" not in whilst.reload(changed.replace("delay = 0", "delay = 1s"))
    broker.write(source, [message(1, n=1)])
    assert column(written(broker, whilst, target, 2), "n") == [0, 11]
    assert "error" not in whilst.reload(
        changed.replace(target, other).replace("delay = 0", "delay = 1s")
    )
    broker.write(source, [message(2, n=2)])
    assert column(written(broker, whilst, other, 1), "n") == [12]
    whilst.stop()


def test_an_older_copy_of_the_state_repeats_results_and_loses_none(broker, whilst):
    source, target = broker.topic(), broker.topic()
    rules = relaying(broker, source, target)
    rules = rules.replace(
        f"FROM '{broker.place(source)}' WITH (delay = 0)", "WITH (time = arrival())"
    )
    state = whilst.folder / "rules.state"
    whilst.serve(rules)
    whilst.stop()
    shutil.copytree(state, whilst.folder / "copy")
    whilst.serve(rules)
    whilst.get("/inputs/t", b'{"n": 1}\n{"n": 2}\n')
    whilst.stop()
    shutil.rmtree(state)
    (whilst.folder / "copy").rename(state)
    whilst.serve(rules)
    whilst.get("/inputs/t", b'{"n": 3}\n')
    assert column(written(broker, whilst, target, 3), "n") == [1, 2, 3]


def test_a_recording_of_a_topic_replays(broker, whilst):
    topic = broker.topic(2)
    broker.write(topic, [message(n, n % 2, n=n) | {"key": f"k{n}"} for n in range(100)])
    rules = script(broker, topic, query='SELECT n, "$key" FROM t')
    whilst.serve(rules, "--record", "recording")
    numbers(whilst, 100)
    whilst.stop()
    assert whilst.run(rules, "--replay", "recording") == whilst.rows()


def test_one_server_reads_anothers_edges_and_ctis(broker, whilst):
    source, between = broker.topic(), broker.topic(3)
    broker.write(source, [message(n, n=n % 7) for n in range(101)])
    totals = "SELECT n, count(*) AS c FROM t GROUP BY n, TUMBLE(10s)"
    whilst.serve(
        relaying(broker, source, between, "message_key = 'n', ctis = true", totals)
        + f"""CREATE INPUT u (c INT) FROM '{broker.place(between)}'
                WITH (shape = 'edge', advance = 'manual');
              CREATE OUTPUT sums TO 'out.jsonl' WITH (shape = 'point') AS
                SELECT sum(c) AS n FROM u GROUP BY TUMBLE(10s);"""
    )
    assert numbers(whilst, 9)[:9] == [10] * 9
    assert whilst.status()["inputs"]["u"]["late"] == 0


def test_a_message_that_is_too_large_goes_to_the_rejects(broker, whilst):
    source, target = broker.topic(), broker.topic(**{"max.message.bytes": "2000"})
    broker.write(source, [message(n, n=n) for n in range(20)])
    padded = "SELECT n, repeat('x', CASE n WHEN 3 THEN 2000000 WHEN 11 THEN 900000 ELSE 1 END) AS s FROM t"
    whilst.serve(relaying(broker, source, target, query=padded), "--rejects", "rejects.jsonl")
    assert column(written(broker, whilst, target, 18), "n") == sorted(set(range(20)) - {3, 11})
    assert whilst.troubles() == {"topic_dropped"}
    whilst.stop()
    assert column(whilst.rows("rejects.jsonl"), "kind") == ["undelivered"] * 2


def test_a_broker_that_is_down_shows_and_loses_nothing(broker, whilst):
    source, target = broker.topic(), broker.topic(2)
    rules = (
        relaying(broker, source, target)
        + f"""
      CREATE INPUT posted (n INT) WITH (time = arrival());
      CREATE OUTPUT wide TO '{broker.place(target)}' WITH (shape = 'point', message_key = 'n') AS
        SELECT n, repeat('x', 10000) AS s FROM posted;"""
    )
    whilst.serve(rules)
    broker.write(source, [message(0, n=-1)])
    written(broker, whilst, target, 1)
    broker.kill()
    try:
        whilst.until(lambda: whilst.troubles() >= {"topic_not_read", "topic_not_written"})
        whilst.until(lambda: "Connection refused" in str(whilst.status()["problems"]))
        # It is more than a checkpoint holds.
        for first in range(0, 2000, 100):
            whilst.get(
                "/inputs/posted", "".join(f'{{"n": {first + n}}}\n' for n in range(100)).encode()
            )
        whilst.stop()
        assert "2000 messages not written to its topic, and kept for the next start" in whilst.log()
        whilst.serve(rules)
    finally:
        broker.start()
    assert sorted(column(written(broker, whilst, target, 2001), "n")) == list(range(-1, 2000))
    whilst.until(lambda: not whilst.troubles())
    assert f"input `t`: {broker.place(source)}: " in whilst.log()


def test_a_topic_that_is_made_anew_is_a_gap(broker, whilst):
    topic = broker.topic(2)
    broker.write(topic, [message(0, 0, n=0), message(1, 1, n=1)])
    whilst.serve(copying(broker, topic))
    numbers(whilst, 2)
    whilst.stop()
    broker.admin.delete_topics([topic])[topic].result()
    broker.topic(name=topic)
    broker.write(topic, [message(n, n=n) for n in (2, 3, 4)])
    whilst.start(copying(broker, topic))
    assert whilst.server.wait(60) == 1
    assert "the topic has been made anew" in whilst.log()
    whilst.serve(copying(broker, topic, "delay = 1s, gaps = 'skip'"))
    assert numbers(whilst, 5) == [0, 1, 2, 3, 4]
    whilst.stop()
    broker.write(topic, [message(5, n=5)])
    whilst.serve(copying(broker, topic))
    assert numbers(whilst, 6) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("state", ["kept", "none"])
def test_going_back_to_a_topic_repeats_nothing(broker, whilst, state):
    topic = broker.topic()
    broker.write(topic, [message(0, n=0)])
    whilst.serve(copying(broker, topic, "late = 'drop'"), "--state", state)
    numbers(whilst, 1)
    whilst.reload(copying(broker, topic + "-typo", "late = 'drop'"))
    whilst.until(lambda: "topic_not_read" in whilst.troubles())
    if state == "kept":
        whilst.kill()
        whilst.serve(copying(broker, topic, "late = 'drop'"), "--state", state)
    whilst.reload(copying(broker, topic, "late = 'drop'"))
    broker.write(topic, [message(1, n=1)])
    assert numbers(whilst, 2) == [0, 1]


def test_a_lookup_keeps_its_past_through_a_reload_and_a_reset(broker, whilst):
    users, clicks = broker.topic(), broker.topic()
    named = [message(0, name=key, tier=1) | {"key": key} for key in "ab"]
    broker.write(users, [*named, {"key": "b", "value": None, "timestamp": T0 + 1000}])

    def rules(name, columns):
        return f"""
          CREATE INPUT {name} (name STRING, tier INT) FROM '{broker.place(users)}'
            WITH (since = 'earliest', tombstones = 'keep', delay = 1s, idle = 1s);
          CREATE INPUT c (n STRING) FROM '{broker.place(clicks)}' WITH (delay = 1s, idle = 1s);
          CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point') AS
            SELECT n, {columns} FROM c LEFT JOIN latest({name}, "$key") u ON n = u."$key";"""

    def looked_up(name):
        count = len(whilst.rows()) + 2
        broker.write(clicks, ['{"n": "a"}', '{"n": "b"}'])
        numbers(whilst, count)
        return {row["n"]: row[name] for row in whilst.rows()[-2:]}

    whilst.serve(rules("users", "name"))
    assert looked_up("name") == {"a": "a", "b": None}
    assert "give the input a new name" in whilst.reload(rules("users", "tier"))
    assert "error" not in whilst.reload(rules("people", "tier"))
    assert looked_up("tier") == {"a": 1, "b": None}
    whilst.stop()
    whilst.serve(rules("people", "name"), "--on-change", "reset")
    assert looked_up("name") == {"a": "a", "b": None}


def edge_in(value, form, registry):
    """Its kind, start and end, and the column `host`."""
    if form == "csv":
        return next(csv.reader([value.decode()]))
    if form == "json":
        row = json.loads(value)
        return row["$edge"], row["start"], row.get("end"), row["host"]
    schema = registry.schemas[int.from_bytes(value[1:5], "big") - 1]
    row = fastavro.schemaless_reader(io.BytesIO(value[5:]), schema)
    return row["_edge"], row["start"], row["end"], row["host"]


@pytest.mark.parametrize(
    ("form", "ending"), [("json", "stop"), ("json", "kill"), ("csv", "kill"), ("avro", "kill")]
)
def test_a_reset_ends_what_is_open_on_a_topic(broker, whilst, registry, form, ending):
    source, target = broker.topic(), broker.topic(3)
    options = registry.options if form == "avro" else f"format = '{form}'"

    def rules(condition):
        return f"""
          CREATE INPUT t (host STRING, n INT) FROM '{broker.place(source)}' WITH (delay = 0);
          CREATE OUTPUT out TO '{broker.place(target)}' WITH ({options}, message_key = 'host') AS
            SELECT host FROM latest(t, host) WHERE {condition};"""

    def edges(kind, count):
        whilst.until(lambda: len(broker.read(target)) >= count)
        found = [(own.key(), *edge_in(own.value(), form, registry)) for own in broker.read(target)]
        assert len(found) == count
        assert all(end > start for _, edge, start, end, _ in found if edge == "end")
        return Counter((key, start, host) for key, edge, start, _, host in found if edge == kind)

    def send(first, loads):
        broker.write(source, [message(first + i, host=h, n=n) for i, (h, n) in enumerate(loads)])

    # Some begin before a checkpoint, and some after it, where one also ends.
    send(0, [("a", 1), ("b", 1), (None, 1), ("quiet", 0)])
    whilst.serve(rules("n > 0"))
    edges("start", 3)
    whilst.stop()
    whilst.serve(rules("n > 0"))
    send(10, [("b", 0), ('c,"\n', 1), ("", 1), ("quiet", 0)])
    started = edges("start", 6)
    getattr(whilst, ending)()
    for condition in ("n > 5", "n > 6"):
        whilst.serve(rules(condition), "--on-change", "reset")
        assert edges("end", 10) == started
        whilst.stop()


def test_a_reset_says_if_too_many_were_open(broker, whilst):
    target = broker.topic()
    rows = "".join(f"{T0 // 1000},,{n}\n" for n in range(100_001))
    (whilst.folder / "t.csv").write_text("start,end,n\n" + rows)

    def rules(condition):
        return f"""
          CREATE INPUT t (n INT) FROM 't.csv' WITH (unit = 's');
          CREATE INPUT live (n INT) FROM '{broker.place(broker.topic())}' WITH (delay = 0);
          CREATE OUTPUT other TO 'out.jsonl' AS SELECT n FROM live;
          CREATE OUTPUT out TO '{broker.place(target)}' AS SELECT n FROM t WHERE {condition};"""

    def count_written():
        return whilst.status()["outputs"]["out"]["kafka"]["written"]

    whilst.serve(rules("n >= 0"))
    whilst.until(lambda: count_written() == 100_001)
    whilst.stop()
    whilst.serve(rules("n < 0"), "--on-change", "reset")
    whilst.until(lambda: count_written() == 100_000)
    assert "not all that is open on its topic is ended, since over" in whilst.log()


def test_a_reset_out_of_avro_does_not_wait_for_a_registry(broker, whilst, registry):
    source, target = broker.topic(), broker.topic()
    broker.write(source, [message(0, n=1), message(1, n=2)])
    whilst.serve(relaying(broker, source, target, registry.options, "SELECT n FROM latest(t, n)"))
    whilst.until(lambda: broker.read(target))
    whilst.stop()
    whilst.serve(relaying(broker, source, target), "--on-change", "reset")
    broker.write(source, [message(2, n=3)])
    whilst.until(lambda: len(broker.read(target)) == 2)
    assert json.loads(broker.read(target)[1].value())["n"] == 3
    assert "that is in Avro, and it has no `registry` now" in whilst.log()


def test_a_compacted_topic_is_not_held_up_by_a_missing_key(broker, whilst):
    source, target = broker.topic(), broker.topic(**{"cleanup.policy": "compact"})
    broker.write(source, [message(n, n=n) for n in range(300)])
    query = "SELECT n, nullif(n % 3, 1) AS k FROM t"
    rules = relaying(broker, source, target, "shape = 'point', message_key = 'k'", query)
    whilst.serve(rules, "--rejects", "rejects.jsonl")
    assert column(written(broker, whilst, target, 200), "n") == [
        n for n in range(300) if n % 3 != 1
    ]
    whilst.stop()
    reasons = column(whilst.rows("rejects.jsonl"), "reason")
    assert len(reasons) == 100
    assert "message_key" in reasons[-1]
