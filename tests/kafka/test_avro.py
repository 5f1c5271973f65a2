"""Avro on a topic, with a stand-in for the schema registry."""

import datetime
import decimal
import io
import random
import uuid

import fastavro
from records import SKIPPING, T0, column, source


def avro(registry, schema, datum):
    if schema not in registry.schemas:
        registry.schemas.append(schema)
    body = io.BytesIO()
    fastavro.schemaless_writer(body, fastavro.parse_schema(schema), datum)
    return b"\0" + (registry.schemas.index(schema) + 1).to_bytes(4, "big") + body.getvalue()


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def test_avro_has_every_type_and_changing_schemas(broker, whilst, registry):
    when = datetime.datetime(2026, 3, 2, 10, 0, 0, 123456, datetime.UTC)
    stamp = {"type": "long", "logicalType": "timestamp-micros"}
    fields = {
        "n": ("int", -3, -3),
        "big": ("long", 2**62, 2**62),
        "f": ("float", 0.1, 0.1),
        "d": ("double", 2.0, 2.0),
        "ok": ("boolean", True, True),
        "s": (["null", "string"], 'é"\0\n', 'é"\0\n'),
        "none": (["null", "string"], None, None),
        "raw": ("bytes", b"\xab\0", "ab00"),
        "color": ({"type": "enum", "name": "Color", "symbols": ["RED", "BLUE"]}, "BLUE", "BLUE"),
        "at": (stamp, when, T0 + 123.456),
        "day": ({"type": "int", "logicalType": "date"}, when.date(), T0 - 36_000_000),
        "price": (
            {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
            decimal.Decimal("-19.90"),
            -19.9,
        ),
        "first": (record("Step", at=stamp), {"at": when}, {"at": "2026-03-02T10:00:00.123456Z"}),
        "steps": (
            {"type": "map", "values": {"type": "array", "items": "Step"}},
            {"k": [{"at": when}]},
            {"k": [{"at": "2026-03-02T10:00:00.123456Z"}]},
        ),
    }
    schema = record("shop.Order", **{name: kind for name, (kind, _, _) in fields.items()})
    full = avro(registry, schema, {name: datum for name, (_, datum, _) in fields.items()})
    later = avro(registry, record("shop.Order", n="long"), {"n": 4})
    given = source(broker, [{"value": full, "key": avro(registry, "string", "k1")}, later, None])
    rows = whilst.run(f'CREATE INPUT t WITH ({registry.options}); SELECT *, "$key" FROM t', *given)
    assert {name: rows[0][name] for name in fields} == {
        name: own[2] for name, own in fields.items()
    }
    assert (column(rows, "n"), column(rows, "$key")) == ([-3, 4], ["k1", None])


def test_damaged_avro_is_a_bad_record(broker, whilst, registry):
    color = {"type": "enum", "name": "Color", "symbols": ["RED"]}
    schema = record(
        "R", s="string", c=color, u=["null", "bytes"], a={"type": "array", "items": "null"}
    )
    good = avro(registry, schema, {"s": "ok", "c": "RED", "u": b"x", "a": [None]})
    endless = avro(registry, record("L", next=["null", "L"]), {"next": None})
    huge = b"\xfe" + b"\xff" * 7 + b"\x3f"
    poisons = [b"{}", good[:-1], good + b"\0", b"\0\0\0\0\x63\0", endless, good[:5] + huge]
    poisons += [
        good[:5] + b"\x01",
        good[:8] + b"\x02" + good[9:],
        good[:9] + b"\x03",
        good[:-2] + huge,
        good[:7],
        avro(registry, record("W", a={"type": "array", "items": "string"}), {"a": [""] * 900_000}),
        avro(registry, record("M", m={"type": "map", "values": "string"}), {"m": {"k": "v"}})[:-2],
    ]
    query = f"CREATE INPUT t (s STRING) WITH ({registry.options}); SELECT s FROM t"
    given = source(broker, [value for poison in poisons for value in (poison, good)])
    assert column(whilst.run(query, *given, *SKIPPING), "s") == ["ok"] * len(poisons)
    rejects = whilst.rows("rejects.jsonl")
    assert column(rejects, "line") == list(range(0, 2 * len(poisons), 2))
    assert rejects[3]["reason"] == "the registry has no schema 99"

    rng = random.Random(2)
    noise = [good[:5] + rng.randbytes(rng.randrange(12)) for _ in range(300)]
    rows = whilst.run(query, *source(broker, noise), *SKIPPING)
    assert len(rows) + len(whilst.rows("rejects.jsonl")) == len(noise)


def test_avro_is_written_with_a_registered_schema(broker, whilst, registry):
    topic = broker.topic()
    identity = uuid.UUID(int=5)
    (whilst.folder / "t.csv").write_text("start,end,n\n2026-03-02T10:00Z,2026-03-02T10:01Z,1\n")
    columns = f"""n, 'é' AS s, 0.5e0 AS d, n > 1 AS b, CAST('-1.25' AS DECIMAL(9, 2)) AS price,
      CAST('2026-03-02' AS DATE) AS day, CAST('{identity}' AS UUID) AS id, nullif(n, 1) AS none"""
    script = f"CREATE OUTPUT o WITH ({registry.options}, shape = 'edge') AS SELECT {columns} FROM 't.csv'"
    assert whilst.call("run", "-q", script, "-o", broker.place(topic)).stderr == ""
    assert registry.subject == f"{topic}-value"
    value = broker.read(topic)[0].value()
    assert value[:5] == b"\0\0\0\0\1"
    assert fastavro.schemaless_reader(io.BytesIO(value[5:]), registry.schemas[0]) == {
        "_edge": "start",
        "start": datetime.datetime(2026, 3, 2, 10, tzinfo=datetime.UTC),
        "end": None,
        "n": 1,
        "s": "é",
        "d": 0.5,
        "b": False,
        "price": decimal.Decimal("-1.25"),
        "day": datetime.date(2026, 3, 2),
        "id": identity,
        "none": None,
    }
    back = f"CREATE INPUT t FROM '{broker.place(topic)}' WITH ({registry.options}, shape = 'edge');"
    assert whilst.run(back + "SELECT n FROM t") == [{"start": T0, "end": T0 + 60_000, "n": 1}]


def test_a_wrong_registry_stops_the_run_and_skips_nothing(broker, whilst, registry):
    given = source(broker, [avro(registry, record("R", n="int"), {"n": 1})])
    options = registry.options.replace("/'", "/wrong'")
    query = f"CREATE INPUT t (n INT) WITH ({options}); SELECT n FROM t"
    assert "it answered 404" in whilst.error(query, *given, *SKIPPING)
