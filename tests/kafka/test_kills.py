"""Exactly once, from topic to topic. KILLS in the environment says how often Whilst is killed."""

import json
import os
import random
import time

from records import bag, message

KILLS = int(os.environ.get("KILLS", "15"))
SECONDS_FOR_EACH_KILL = 20


def script(broker, source, totals, copies):
    return f"""
      CREATE INPUT t (host STRING, n INT) FROM '{broker.place(source)}' WITH (delay = 2s);
      CREATE OUTPUT totals TO '{broker.place(totals)}' WITH (message_key = 'host', time_format = 'ms') AS
        SELECT host, sum(n) AS total FROM t GROUP BY host, TUMBLE(5s);
      CREATE OUTPUT copies TO '{broker.place(copies)}' WITH (shape = 'point', time_format = 'ms') AS
        SELECT host, n FROM t WHERE n < 20;"""


def messages_of(turn, rng):
    """Some have several records, with a bad one among them, and many records are equal."""
    for tenth in range(turn * SECONDS_FOR_EACH_KILL * 10, (turn + 1) * SECONDS_FOR_EACH_KILL * 10):
        for _ in range(10):
            own = message(tenth / 10 + rng.randrange(2), rng.randrange(3))
            record = json.dumps({"host": f"h{rng.randrange(40)}", "n": rng.randrange(100)})
            yield own | {
                "value": record if rng.random() < 0.9 else f'[{record}, {{"n": "x"}}, {record}]'
            }


def test_a_committed_reader_sees_the_results_of_an_unbroken_run(broker, whilst):
    source, totals, copies = broker.topic(3), broker.topic(3), broker.topic(2)
    rules = script(broker, source, totals, copies)
    rng = random.Random(4)
    producer = broker.producer()
    for turn in range(KILLS):
        period = rng.choice(["50ms", "300ms", "10s"])
        whilst.start(rules, "--checkpoint-every", period, "--threads", rng.choice("12"))
        lifetime = rng.uniform(0.05, 1.5)
        for count, own in enumerate(messages_of(turn, rng)):
            producer.produce(source, **own)
            if count % 100 == 0:
                time.sleep(lifetime / 20)
        if turn % 15 == 7:
            # What it sent again after the restart could be out of order by more than the delay.
            assert producer.flush(120) == 0
            broker.kill()
            broker.start()
            time.sleep(rng.uniform(0, 3))
        assert whilst.server.poll() is None, whilst.log()
        whilst.kill()
    assert producer.flush(120) == 0
    progress = len(broker.read(copies))
    # This ends the last window, and its own stays open.
    broker.write(source, [message(KILLS * SECONDS_FOR_EACH_KILL + 60, host="last", n=99)])

    rows = whilst.run(rules, "--with", "t.on_error=skip", "--with", "totals.shape=edge")
    expected = {"totals": [], "copies": []}
    for row in rows:
        output = row.pop("$output")
        if row["host"] != "last":
            expected[output].append(row)
    assert progress > len(expected["copies"]) / 2, "the kills left it little time to write"

    whilst.serve(rules)
    whilst.until(lambda: len(broker.read(totals)) >= len(expected["totals"]))
    whilst.until(lambda: len(broker.read(copies)) >= len(expected["copies"]))
    whilst.stop()
    for topic, output in ((totals, "totals"), (copies, "copies")):
        assert bag(json.loads(own.value()) for own in broker.read(topic)) == bag(expected[output])
