import json

# 2026-03-02T10:00:00Z, in milliseconds.
T0 = 1_772_445_600_000
SKIPPING = ("--with", "t.on_error=skip", "--rejects", "rejects.jsonl")


def message(second, partition=0, **fields):
    return {
        "value": json.dumps(fields),
        "timestamp": T0 + round(second * 1000),
        "partition": partition,
    }


def column(rows, name):
    return [row[name] for row in rows]


def bag(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def source(broker, messages, partitions=1):
    topic = broker.topic(partitions)
    broker.write(topic, messages)
    return "-i", f"t={broker.place(topic)}"
