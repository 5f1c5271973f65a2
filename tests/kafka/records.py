import json

# 2026-03-02T10:00:00Z, in milliseconds.
T0 = 1_772_445_600_000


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
