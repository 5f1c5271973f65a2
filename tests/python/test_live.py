"""`whilst.Runtime`."""

import asyncio
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
import whilst

START = datetime(2026, 3, 2, tzinfo=UTC)
SILENCE = """
CREATE INPUT beats (host STRING) WITH (time = arrival());
CREATE OUTPUT silent AS
  SELECT host FROM (SELECT DISTINCT host FROM forever(beats)) ANTI JOIN lasting(beats, @patience) USING (host);
"""
TICKS = "CREATE INPUT t (v INT) WITH (unit = 'ticks', delay = 0);"


def subscribed(runtime, output="result"):
    events = []
    runtime.subscribe(output, events.append)
    return events


def test_silence_is_noticed_by_the_clock_and_across_a_checkpoint():
    clock = whilst.ManualClock(START)
    options = {"clock": clock, "params": {"patience": timedelta(seconds=30)}}
    first = whilst.Runtime(SILENCE, **options)
    first.send("beats", {"host": "db"})
    saved = first.checkpoint()
    first.stop()
    with whilst.Runtime(SILENCE, restore=saved, **options) as runtime:
        events = subscribed(runtime, "silent")
        clock.advance(timedelta(seconds=29))
        runtime.drain()
        assert events == []
        clock.advance(timedelta(seconds=2))
        runtime.drain()
        assert events == [
            whilst.Event("start", START + timedelta(seconds=30), None, {"host": "db"})
        ]


def test_any_thread_sends_and_a_full_queue_loses_nothing():
    script = "CREATE INPUT t (v INT) WITH (unit = 'ticks', advance = 'manual'); SELECT sum(v) AS s FROM t GROUP BY TUMBLE(10)"
    runtime = whilst.Runtime(script, options={"result": {"shape": "interval"}})
    frame = pd.DataFrame({"time": 1, "v": [1] * 100_000})

    def send():
        for _ in range(5):
            runtime.send("t", frame)
            runtime.send("t", {"time": 2, "v": 1})

    threads = [threading.Thread(target=send) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    runtime.finish()
    assert subscribed(runtime) == [whilst.Event(None, 0, 10, {"s": 20 * 100_001})]


def test_async_for_ends_with_the_runtime():
    async def listen():
        runtime = whilst.Runtime(TICKS + "SELECT v FROM t", options={"result": {"shape": "point"}})
        runtime.send("t", {"time": 1, "v": 1})
        seen = []
        async for event in runtime.events("result"):
            seen.append(event.row["v"])
            runtime.send("t", {"time": 2, "v": 2}) if len(seen) == 1 else runtime.close()
        return seen

    assert asyncio.run(asyncio.wait_for(listen(), 60)) == [1, 2]


def test_a_later_async_for_goes_on_where_one_was_left():
    async def first(runtime):
        async for event in runtime.events("result"):
            return event.row["v"]

    with whilst.Runtime(
        TICKS + "SELECT v FROM t", options={"result": {"shape": "point"}}
    ) as runtime:
        runtime.send("t", [{"time": 1, "v": 1}, {"time": 1, "v": 2}])
        assert [asyncio.run(asyncio.wait_for(first(runtime), 60)) for _ in range(2)] == [1, 2]
        with pytest.raises(TypeError, match="async for"):
            runtime.subscribe("result", first)


def test_an_interrupt_does_not_wait_for_the_backlog():
    seen = []
    with pytest.raises(KeyboardInterrupt), whilst.Runtime(TICKS + "SELECT v FROM t") as runtime:
        runtime.subscribe(
            "result", lambda event: (seen.append(event), threading.Event().wait(0.05))
        )
        runtime.send("t", [{"time": 1, "v": 1}] * 1000)
        raise KeyboardInterrupt
    assert len(seen) < 1000


def test_a_bad_row_is_the_senders_error_and_a_late_one_is_logged(caplog):
    with whilst.Runtime(TICKS + "SELECT count(*) AS n FROM t GROUP BY TUMBLE(10)") as runtime:
        events = subscribed(runtime)
        with pytest.raises(whilst.RejectError, match="line 2: `v`"):
            runtime.send("t", [{"time": 1, "v": "1"}, {"time": 1, "v": "x"}])
        for row in {"v": 1}, {"time": START, "v": 1}:
            with pytest.raises(whilst.QueryError, match="needs whole numbers"):
                runtime.send("t", row)
        runtime.send("t", [{"time": 5, "v": 1}, {"time": 2, "v": 1}])
        runtime.cti("t", 11)
    assert [event.row for event in events if event.edge == "start"] == [{"n": 1}]
    assert "input `t`" in caplog.text
    with pytest.raises(whilst.RunError, match="takes no more"):
        runtime.send("t", {"time": 20, "v": 1})


def test_a_callbacks_exception_ends_the_run():
    runtime = whilst.Runtime(TICKS + "SELECT v FROM t")
    runtime.subscribe("result", lambda event: 1 / 0)
    runtime.send("t", {"time": 1, "v": 1})
    with pytest.raises(whilst.RunError) as caught:
        runtime.close()
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_a_class_keeps_its_state_in_a_checkpoint():
    @whilst.processor
    class Number:
        def __init__(self, first):
            self.next = first

        def __call__(self, row):
            self.next += 1
            return {"n": self.next - 1}

        def save(self):
            return self.next

        def restore(self, saved):
            self.next = saved

    saved, numbers = None, []
    for time in 1, 2:
        with whilst.Runtime(
            TICKS + "PROCESS t PRODUCE (n INT) USING number(7)", code=[Number], restore=saved
        ) as runtime:
            events = subscribed(runtime)
            runtime.send("t", {"time": time, "v": 1})
            saved = runtime.checkpoint()
            numbers += [event.row["n"] for event in events if event.edge == "start"]
    assert numbers == [7, 8]


def test_python_exits_though_it_was_never_closed():
    code = f"""import whilst
runtime = whilst.Runtime("{TICKS} SELECT v FROM t")
runtime.subscribe("result", lambda event: None)
runtime.send("t", [{{"time": 1, "v": 1}}] * 100_000)"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
