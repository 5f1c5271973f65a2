-- The same answers in DuckDB, from tables. A result that is final begins with its start, and a
-- window's with its start and its end. A running one has no times, and is asked about a moment by
-- giving these views only the events up to then.

CREATE VIEW valid AS
  SELECT a.id, item, description, initial, reserve, a.time AS opened, expires, seller, category, a.extra,
    bidder, price, b.time AS offered, b.extra AS bid_extra
  FROM auction a, bid b WHERE a.id = b.auction AND b.time BETWEEN a.time AND expires;
CREATE MACRO tenth(t) AS time_bucket(INTERVAL 10 SECOND, t);
CREATE MACRO later(t) AS t + INTERVAL 10 SECOND;

CREATE VIEW q0 AS SELECT time, auction, bidder, price, extra FROM bid;
CREATE VIEW q1 AS SELECT time, auction, bidder, price * 0.908, extra FROM bid;
CREATE VIEW q2 AS SELECT time, auction, price FROM bid WHERE auction % 123 = 0;
CREATE VIEW q3 AS
  SELECT greatest(a.time, p.time), name, city, state, a.id FROM auction a, person p
  WHERE seller = p.id AND category = 10 AND state IN ('OR', 'ID', 'CA');
CREATE VIEW q4 AS
  SELECT category, avg(best) FROM (SELECT id, category, max(price) AS best FROM valid GROUP BY ALL) GROUP BY ALL;
CREATE VIEW q5 AS
  SELECT first, later(first), auction, count(*) AS n
  FROM (SELECT auction, time_bucket(INTERVAL 2 SECOND, time) - to_seconds(back) AS first
    FROM bid, range(0, 10, 2) hops(back))
  GROUP BY first, auction QUALIFY n = max(n) OVER (PARTITION BY first);
CREATE VIEW q6 AS
  SELECT expires, seller, avg(best) OVER (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING)
  FROM (SELECT id, seller, expires, max(price) AS best FROM valid GROUP BY ALL);
CREATE VIEW q7 AS
  SELECT time, auction, price, bidder, extra FROM bid QUALIFY price = max(price) OVER (PARTITION BY tenth(time));
CREATE VIEW q8 AS
  SELECT tenth(p.time), later(tenth(p.time)), id, name FROM person p
  WHERE EXISTS (FROM auction a WHERE seller = p.id AND tenth(a.time) = tenth(p.time));
CREATE VIEW q9 AS SELECT DISTINCT ON (id) * FROM valid ORDER BY id, price DESC, offered, bidder, bid_extra;
CREATE VIEW q10 AS SELECT time, auction, bidder, price, extra, time::DATE, substr(time::TEXT, 12, 5) FROM bid;
CREATE VIEW q11 AS
  SELECT min(time), later(max(time)), bidder, count(*)
  FROM (SELECT *, sum(begins) OVER (PARTITION BY bidder ORDER BY time) AS session
    FROM (SELECT bidder, time,
        coalesce(time >= later(lag(time) OVER (PARTITION BY bidder ORDER BY time)), true)::INT AS begins
      FROM bid))
  GROUP BY bidder, session;
CREATE VIEW q12 AS SELECT tenth(time), later(tenth(time)), bidder, count(*) FROM bid GROUP BY ALL;
CREATE VIEW q13 AS SELECT time, auction, bidder, price, value FROM bid, side WHERE auction % 10000 = key;
CREATE VIEW q14 AS
  SELECT time, auction, bidder, price * 0.908 AS euros,
    CASE WHEN hour(time) IN (7, 19) THEN 'otherTime' WHEN hour(time) BETWEEN 7 AND 19 THEN 'dayTime' ELSE 'nightTime' END,
    extra, len(string_split(extra, 'c')) - 1
  FROM bid WHERE euros > 1000000 AND euros < 50000000;
CREATE VIEW q15 AS
  SELECT time::DATE, count(*), count(*) FILTER (price < 10000), count(*) FILTER (price BETWEEN 10000 AND 999999),
    count(*) FILTER (price > 999999),
    count(DISTINCT bidder), count(DISTINCT bidder) FILTER (price < 10000),
    count(DISTINCT bidder) FILTER (price BETWEEN 10000 AND 999999), count(DISTINCT bidder) FILTER (price > 999999),
    count(DISTINCT auction), count(DISTINCT auction) FILTER (price < 10000),
    count(DISTINCT auction) FILTER (price BETWEEN 10000 AND 999999), count(DISTINCT auction) FILTER (price > 999999)
  FROM bid GROUP BY ALL;
CREATE VIEW q16 AS
  SELECT channel, time::DATE, substr(max(time)::TEXT, 12, 5),
    count(*), count(*) FILTER (price < 10000), count(*) FILTER (price BETWEEN 10000 AND 999999),
    count(*) FILTER (price > 999999),
    count(DISTINCT bidder), count(DISTINCT bidder) FILTER (price < 10000),
    count(DISTINCT bidder) FILTER (price BETWEEN 10000 AND 999999), count(DISTINCT bidder) FILTER (price > 999999),
    count(DISTINCT auction), count(DISTINCT auction) FILTER (price < 10000),
    count(DISTINCT auction) FILTER (price BETWEEN 10000 AND 999999), count(DISTINCT auction) FILTER (price > 999999)
  FROM bid GROUP BY ALL;
CREATE VIEW q17 AS
  SELECT auction, time::DATE, count(*), count(*) FILTER (price < 10000), count(*) FILTER (price BETWEEN 10000 AND 999999),
    count(*) FILTER (price > 999999),
    min(price), max(price), avg(price), sum(price)
  FROM bid GROUP BY ALL;
CREATE VIEW q18 AS
  SELECT DISTINCT ON (bidder, auction) auction, bidder, price, channel, url, extra FROM bid
  ORDER BY bidder, auction, arrival DESC;
CREATE VIEW q19 AS
  SELECT auction, bidder, price, channel, url, time, extra,
    row_number() OVER (PARTITION BY auction ORDER BY price DESC, time, bidder, extra) AS place
  FROM bid QUALIFY place <= 10;
CREATE VIEW q20 AS
  SELECT greatest(a.time, b.time), auction, bidder, price, channel, url, b.time, b.extra,
    item, description, initial, reserve, a.time, expires, seller, category, a.extra
  FROM bid b, auction a WHERE auction = id AND category = 10;
CREATE VIEW q21 AS
  SELECT time, auction, bidder, price, channel,
    coalesce((list_position(['apple', 'google', 'facebook', 'baidu'], lower(channel)) - 1)::TEXT,
      string_split(url, '&channel_id=')[2]) AS channel_id
  FROM bid WHERE channel_id IS NOT NULL;
CREATE VIEW q22 AS
  SELECT time, auction, bidder, price, channel, parts[4], parts[5], parts[6]
  FROM (SELECT *, string_split(url, '/') AS parts FROM bid);
