"""A topic as a recording: `run` and `why`, formats and access."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from broker import PASSWORD, USER, free_ports, make_certificate
from confluent_kafka import TopicPartition
from records import SKIPPING, T0, column, message, source


def test_columns_are_inferred_and_the_timestamp_is_the_time(broker, whilst):
    topic = broker.topic(2)
    broker.write(topic, [message(2, 1, host="b", load=2.5), message(1, 0, host="a", load=1)])
    assert whilst.run(f"SELECT * FROM '{broker.place(topic)}'", "--shape", "point") == [
        {"time": T0 + 1000, "host": "a", "load": 1.0},
        {"time": T0 + 2000, "host": "b", "load": 2.5},
    ]


@pytest.mark.parametrize(
    "declared", ["", "CREATE INPUT t (n INT) WITH (time_format = '%d.%m.%Y');"]
)
@pytest.mark.parametrize("count", [2, 200])
def test_a_message_has_columns_that_the_star_leaves_out(broker, whilst, declared, count):
    first = message(0, 1, n=1) | {"key": "é", "headers": [("a", b"1"), ("b", None), ("a", b"\xff")]}
    others = [message(i, 1, n=2) | {"key": b"\0\xfe" if i == 1 else None} for i in range(1, count)]
    query = 'SELECT *, "$key", "$headers", "$partition", "$offset", "$timestamp" AS at FROM t'
    rows = whilst.run(declared + query, *source(broker, [first, *others], 2), "--shape", "point")
    assert [list(row.values()) for row in rows[:2]] == [
        [T0, 1, "é", {"a": "0xff", "b": None}, 1, 0, T0],
        [T0 + 1000, 2, "0x00fe", {}, 1, 1, T0 + 1000],
    ]
    assert column(rows, "$offset") == list(range(count))
    assert column(rows, "$key")[2:] == [None] * (count - 2)


def test_json_may_have_any_layout(broker, whilst):
    values = [
        '{"n": 1}\r\n',
        '\ufeff{"n": 2}',
        '{\n  "n": 3\n}\n',
        '[{"n": 4}, {"n": 5}]',
        '{"n": 6}\n{"n": 7}\n',
        None,
        "",
        " \n",
        ' {"n": 8}',
        b'{"n": 9, "s": "\xe9"}',
    ]
    rows = whilst.run("CREATE INPUT t (n INT, s STRING); SELECT * FROM t", *source(broker, values))
    assert column(rows, "n") == list(range(1, 10))
    assert rows[-1]["s"] == "\ufffd"


@pytest.mark.parametrize(
    ("options", "columns", "values", "expected"),
    [
        ("format = 'csv'", "(s STRING, n INT)", ["a,1", '"b\n,c",2\r\nd,3'], ["a", "b\n,c", "d"]),
        ("format = 'csv', header = true", "", ["s,n\na,1", "n,s\n2,b\n3,c\n"], ["a", "b", "c"]),
        ("format = 'tsv'", "(n INT, s STRING)", ["1\ta,b"], ["a,b"]),
        ("format = 'lines'", "(s STRING)", ["one", "two\nthree"], ["one", "two", "three"]),
        ("format = 'logfmt'", "(s STRING)", ['s="a b" n=1', "s=c"], ["a b", "c"]),
        ("format = 'influx'", "(s STRING)", ["cpu,s=a load=1 1\ncpu,s=b load=2"], ["a", "b"]),
        ("rows = '$.items[*]'", "(s STRING)", ['{"items": [{"s": "a"}, {"s": "b"}]}'], ["a", "b"]),
        ("format = 'json'", "(s STRING PATH '$.after.s')", ['{"after": {"s": "a"}}'], ["a"]),
    ],
)
def test_any_format_with_records(broker, whilst, options, columns, values, expected):
    query = f'CREATE INPUT t {columns} WITH ({options}); SELECT s, "$offset" FROM t'
    assert column(whilst.run(query, *source(broker, values)), "s") == expected


def test_otlp_is_protobuf_or_json(broker, whilst):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    nanoseconds = T0 * 1_000_000
    log = b"\x09" + nanoseconds.to_bytes(8, "little") + field(5, field(1, b"binary"))
    text = {"timeUnixNano": str(nanoseconds), "body": {"stringValue": "text"}}
    document = {"resourceLogs": [{"scopeLogs": [{"logRecords": [text]}]}]}
    topic = broker.topic(name="otlp_logs")
    broker.write(topic, [field(1, field(2, field(2, log) * 2)), json.dumps(document)])
    query = (
        f"CREATE INPUT t FROM '{broker.place(topic)}' WITH (format = 'otlp'); SELECT message FROM t"
    )
    rows = whilst.run(query)
    assert (column(rows, "message"), column(rows, "start")) == (["binary"] * 2 + ["text"], [T0] * 3)


def test_syslog_keeps_its_lines(broker, whilst):
    values = ["<14>1 2026-03-02T10:00:00Z web app - - - one\ntwo", "<14>1 - web app - - - three"]
    given = source(broker, [{"value": value, "timestamp": T0 + 5} for value in values])
    rows = whilst.run("CREATE INPUT t WITH (format = 'syslog'); SELECT message FROM t", *given)
    assert [(row["start"], row["message"]) for row in rows] == [
        (T0 + 5, "one\ntwo"),
        (T0 + 5, "three"),
    ]


@pytest.mark.parametrize(
    ("form", "poisons"),
    [
        (
            "json",
            [
                '{"n": 1',
                '{"n": "x"}',
                b"\xff\xfe\0",
                "[1",
                "not json",
                '{"n":\n',
                "}",
                "x" * 900_000,
            ],
        ),
        ("csv", ['"1', "x", "1,2,3", b"\xff\xfe\0", 'a"b,"c']),
    ],
    ids=["json", "csv"],
)
def test_a_poison_message_is_one_bad_record_with_its_place(broker, whilst, form, poisons):
    values, offsets = [], []
    for poison in poisons:
        offsets.append(len(values))
        values += [poison] + ['{"n": 7}' if form == "json" else "7"] * 100
    given = source(broker, [{"value": value, "partition": 1} for value in values], 2)
    query = f"CREATE INPUT t (n INT) WITH (format = '{form}'); SELECT n FROM t"
    name = given[1].split("/")[-1]
    assert f"{name}[1]@0: input `t`" in whilst.error(query, *given)
    assert column(whilst.run(query, *given, *SKIPPING), "n") == [7] * 100 * len(poisons)
    rejects = whilst.rows("rejects.jsonl")
    assert [(row["file"], row["line"]) for row in rejects] == [
        (f"{name}[1]@", at) for at in offsets
    ]


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ("since = '2026-03-02 10:00:02', until = '2026-03-02T10:00:05Z'", [2, 3, 4, 4.5]),
        ("since = '2026-03-02 11:00:06', time_zone = 'Europe/Berlin'", [6]),
        ("since = 1, until = 3", [2, 3, 4, 5]),
        ("since = '0@3, 1@4', until = '0@4'", [1.5, 6]),
        ("since = 'latest'", []),
        ("since = 1h", []),
    ],
)
def test_between_two_times_or_offsets(broker, whilst, bounds, expected):
    partitions = [[0, 2, 4, 6], [1, 3, 5, 4.5, 1.5]]
    messages = [message(n, i, n=n) for i, seconds in enumerate(partitions) for n in seconds]
    query = f"CREATE INPUT t (n DOUBLE) WITH ({bounds}); SELECT n FROM t"
    assert sorted(column(whilst.run(query, *source(broker, messages, 3)), "n")) == expected


@pytest.mark.parametrize("time", ["", ", time = 'at', unit = 'ms'"])
def test_one_partitions_backlog_makes_nothing_late(broker, whilst, time):
    rng = random.Random(1)
    # The first has nearly all of the day's messages, and the last has none.
    seconds = [sorted(rng.sample(range(86_400), count)) for count in (60_000, 300, 3)]
    messages = [
        message(86_400 if time else second, partition, at=T0 + second * 1000)
        for partition, own in enumerate(seconds)
        for second in own
    ]
    query = (
        f"CREATE INPUT t WITH (delay = 0{time}); SELECT count(*) AS n FROM t GROUP BY TUMBLE(1h)"
    )
    hours = [second // 3600 for own in seconds for second in own]
    rows = whilst.run(query, *source(broker, messages, 4), "--sorted")
    assert column(rows, "n") == [hours.count(hour) for hour in range(24)]


def test_a_run_reads_what_is_committed_and_waits_for_no_transaction(broker, whilst):
    topic = broker.topic()
    producer = broker.producer(**{"transactional.id": topic})
    producer.init_transactions()
    endings = [producer.commit_transaction, producer.abort_transaction] * 2 + [producer.flush]
    for n, end in enumerate(endings):
        producer.begin_transaction()
        producer.produce(topic, **message(n, n=n))
        producer.flush()
        end()
    assert column(whilst.run(f"SELECT n FROM '{broker.place(topic)}'"), "n") == [0, 2]


def test_why_names_the_partition_and_the_offset(broker, whilst):
    given = source(broker, [message(0, 1, load=70), message(90, 1, load=95)], 2)
    question = ["--at", "2026-03-02 10:00:30", "--with", "t.until=2026-03-02 10:01"]
    answer = whilst.call(
        "why", "-q", "SELECT * FROM lasting(t, 1m) WHERE load > 90", *given, *question
    )
    assert "fails for load = 70" in answer.stdout
    assert '[1]@0: {"load": 70}' in answer.stdout


def test_removed_offsets_are_named(broker, whilst):
    given = source(broker, [message(n, n=n) for n in range(10)])
    topic = given[1].split("/")[-1]
    for removal in broker.admin.delete_records([TopicPartition(topic, 0, 7)]).values():
        removal.result()
    assert column(whilst.run("SELECT n FROM t", *given), "n") == [7, 8, 9]
    error = whilst.error("SELECT n FROM t", *given, "--with", "t.since=2")
    assert "offsets 2 to 6 of partition 0 were removed before they were read" in error


def test_a_script_for_a_topic_runs_on_a_file(broker, whilst):
    (whilst.folder / "t.jsonl").write_text(
        '{"time": "2026-03-02T10:00:00Z", "n": 1, "$key": "a"}\n'
    )
    script = f"""
      CREATE INPUT t (n INT) FROM '{broker.place("in")}'
        WITH (format = 'avro', registry = 'env://NONE', sasl = 'plain', since = 1h, delay = 1s);
      CREATE OUTPUT o TO '{broker.place("out")}' WITH (format = 'avro', message_key = 'k', shape = 'point') AS
        SELECT n, "$key" AS k FROM t;"""
    assert whilst.run(script, "-i", "t=t.jsonl") == [{"time": T0, "n": 1, "k": "a"}]

    (whilst.folder / "rules.sql").write_text(script)
    (whilst.folder / "rules.test").write_text(
        "import rules.sql\ntest it\ngiven t\n time | n | $key\n 1s | 1 | a\nuntil 5s\nexpect o\n time | n | k\n 1s | 1 | a\n"
    )
    tested = whilst.call("test", "rules.test")
    assert "1 passed, 0 failed" in tested.stdout, tested.stdout + tested.stderr


def test_diff_reads_a_topic_and_writes_none(broker, whilst):
    topic, alerts = broker.topic(1), broker.topic(1)
    broker.write(topic, [message(0, load=85), message(60, load=95)])
    for name, limit in ("old.sql", 90), ("new.sql", 80):
        (whilst.folder / name).write_text(f"""
          CREATE INPUT cpu (load INT) FROM '{broker.place(topic)}' WITH (delay = 1s);
          CREATE OUTPUT hot TO '{broker.place(alerts)}' AS SELECT load FROM lasting(cpu, 1m) WHERE load > {limit};""")
    compared = whilst.call("diff", "old.sql", "new.sql")
    assert compared.returncode == 1, compared.stderr
    assert "85" in compared.stdout
    assert broker.read(alerts) == []


def test_a_run_writes_all_or_nothing_with_javas_partitions(broker, whilst):
    topic = broker.topic(5)
    (whilst.folder / "t.csv").write_text(
        's,n\n"a\nb",1\n' + "".join(f"k{n},{n}\n" for n in range(50))
    )
    flags = ["-o", broker.place(topic), "--with", "result.message_key=s", "--format", "csv"]
    assert "out of the range" in whilst.error(
        "SELECT s, n * 190000000000000000 AS m FROM 't.csv'", *flags
    )
    whilst.run("SELECT * FROM 't.csv'", *flags)
    written = broker.read(topic)
    assert {(own.key(), own.value()) for own in written} >= {
        (b"a\nb", b'"a\nb",1'),
        (b"k7", b"k7,7"),
    }
    assert len(written) == 51

    expected = broker.topic(5)
    producer = broker.producer(partitioner="murmur2")
    for own in written:
        producer.produce(expected, "", own.key())
    producer.flush()
    assert {(own.key(), own.partition()) for own in broker.read(expected)} == {
        (own.key(), own.partition()) for own in written
    }


def test_tls_and_sasl(broker, whilst, monkeypatch):
    topic = broker.topic()
    monkeypatch.setenv("SECRET", PASSWORD + "\n")
    trust = f"ca_file = '{broker.certificate}'"
    own = broker.client_certificate
    (whilst.folder / "client.properties").write_text(
        f"# From a vault\r\nsecurity.protocol = sasl_ssl\r\nsasl.mechanisms=PLAIN\r\n"
        f"sasl.username={USER}\r\nsasl.password={PASSWORD}\r\n"
    )
    ways = [
        (broker.sasl_address, f"sasl = 'plain', user = '{USER}', password = 'env://SECRET'"),
        (
            broker.sasl_address,
            f"sasl = 'SCRAM-SHA-512', user = '{USER}', password = 'env://SECRET'",
        ),
        (broker.sasl_address, "properties_file = 'client.properties'"),
        (broker.tls_address, f"certificate_file = '{own}', key_file = '{own.with_suffix('.key')}'"),
    ]
    for count, (address, options) in enumerate(ways, 1):
        place = f"kafka://{address}/{topic}"
        whilst.run(f"CREATE OUTPUT o WITH ({trust}, {options}) AS SELECT 1 AS n", "-o", place)
        query = f"CREATE INPUT t FROM '{place}' WITH ({trust}, {options}); SELECT n FROM t"
        assert len(whilst.run(query)) == count


def test_what_keeps_a_run_from_a_topic_is_named(broker, whilst, monkeypatch):
    topic = broker.topic()
    monkeypatch.setenv("SECRET", "wrong words")
    login = f"sasl = 'plain', user = '{USER}', password = 'env://SECRET'"
    trusting = f"{login}, ca_file = '{broker.certificate}'"
    stranger = make_certificate(whilst.folder, "stranger")
    secure = f"kafka://{broker.sasl_address}/{topic}"
    cases = [
        (f"kafka://127.0.0.1:{free_ports(1)[0]}/t", "delay = 0", "Connection refused"),
        (broker.place("absent"), "delay = 0", "there is no topic `absent`"),
        (secure, trusting, "Invalid username or password"),
        (secure, f"{login}, ca_file = '{stranger}'", "certificate verify failed"),
        (secure.replace("localhost", "127.0.0.1"), trusting, "certificate verify failed"),
        (secure, login.replace("SECRET", "UNSET"), "`UNSET` is not in the environment"),
        (secure, "sasl = 'plain'", "`sasl`, `user` and `password` go together"),
        (f"kafka://{broker.address}", "delay = 0", "as in kafka://host:9092/orders"),
        (broker.place(topic), "since = 'noon'", "`since` is a time such as"),
        (broker.place(topic), "format = 'avro'", "Avro needs a schema registry"),
    ]
    queries = [
        f"CREATE INPUT t (n INT) FROM '{place}' WITH ({options});\nSELECT n FROM t"
        for place, options, _ in cases
    ]
    with ThreadPoolExecutor(len(cases)) as together:
        errors = list(together.map(whilst.error, queries))
    for error, (_, _, cause) in zip(errors, cases, strict=True):
        assert cause in error
        assert "wrong words" not in error


@pytest.mark.parametrize(("form", "value"), [("json", '{"n": 1}'), ("csv", "1")])
def test_tombstones_are_noticed_or_kept(broker, whilst, form, value):
    given = source(broker, [{"key": "a", "value": value}, {"key": "a", "value": None}])
    query = f"""CREATE INPUT t (n INT) WITH (format = '{form}'); SELECT "$key" AS k, n FROM t"""
    assert "it has tombstones" in whilst.call("run", "-q", query, *given).stderr
    assert column(whilst.run(query, *given), "n") == [1]
    rows = whilst.run(query, *given, "--with", "t.tombstones=keep")
    assert [(row["k"], row["n"]) for row in rows] == [("a", 1), ("a", None)]


def test_likely_mistakes_are_named(broker, whilst):
    given = source(broker, [b"\0\0\0\0\1\2"])
    assert "set `format` to 'avro'" in whilst.error("SELECT * FROM t", *given)
    listed = "CREATE INPUT t (n INT); SELECT * FROM t"
    assert "write a time as" in whilst.error(listed, *given, "--with", "t.since=20270101")
    wrapping = f"kafka://127.0.0.1:{int(broker.address.split(':')[1]) + 65536}/t"
    assert "a port is from 1 to 65535" in whilst.error(listed, "-i", f"t={wrapping}")
    keyed = ("-o", broker.place(broker.topic()), "--with", "result.key=n")
    assert "`message_key`" in whilst.error(listed, *given, *keyed)
