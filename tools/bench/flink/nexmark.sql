-- The queries of samples/nexmark in Flink's SQL. It has no q6, since it cannot run a window function
-- over a result that is updated.

CREATE TABLE person (id BIGINT, name STRING, email STRING, card STRING, city STRING, state STRING,
  ts TIMESTAMP(3), extra STRING, WATERMARK FOR ts AS ts - INTERVAL '0.001' SECOND)
  WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = 'FOLDER/person.csv');
CREATE TABLE auction (id BIGINT, item STRING, description STRING, `initial` BIGINT, reserve BIGINT,
  ts TIMESTAMP(3), expires TIMESTAMP(3), seller BIGINT, category BIGINT, extra STRING,
  WATERMARK FOR ts AS ts - INTERVAL '0.001' SECOND)
  WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = 'FOLDER/auction.csv');
CREATE TABLE bid (auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING,
  ts TIMESTAMP(3), extra STRING, WATERMARK FOR ts AS ts - INTERVAL '0.001' SECOND)
  WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = 'FOLDER/bid.csv');

CREATE VIEW valid AS
  SELECT a.id, item, description, `initial`, reserve, CAST(a.ts AS TIMESTAMP(3)) AS opened, expires, seller,
    category, a.extra, bidder, price, CAST(b.ts AS TIMESTAMP(3)) AS offered, b.extra AS bid_extra
  FROM auction a JOIN bid b ON a.id = b.auction AND b.ts BETWEEN a.ts AND expires;
CREATE VIEW arriving AS SELECT *, PROCTIME() AS arrival FROM bid;
CREATE VIEW ranked AS
  SELECT auction, bidder, price, channel, DATE_FORMAT(ts, 'yyyy-MM-dd') AS dt, DATE_FORMAT(ts, 'HH:mm') AS hm,
    price < 10000 AS low, price >= 10000 AND price < 1000000 AS middle, price >= 1000000 AS high
  FROM bid;
CREATE VIEW hops AS
  SELECT auction, count(*) AS n, window_start, window_end
  FROM HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
  GROUP BY auction, window_start, window_end;

CREATE VIEW q0 AS SELECT auction, bidder, price, ts, extra FROM bid;
CREATE VIEW q1 AS SELECT auction, bidder, 0.908 * price AS price, ts, extra FROM bid;
CREATE VIEW q2 AS SELECT auction, price FROM bid WHERE auction % 123 = 0;
CREATE VIEW q3 AS
  SELECT name, city, state, a.id FROM auction a JOIN person p ON seller = p.id
  WHERE category = 10 AND state IN ('OR', 'ID', 'CA');
CREATE VIEW q4 AS
  SELECT category, avg(best) FROM (SELECT category, max(price) AS best FROM valid GROUP BY id, category)
  GROUP BY category;
CREATE VIEW q5 AS
  SELECT auction, n FROM hops
  JOIN (SELECT max(n) AS n, window_start, window_end FROM hops GROUP BY window_start, window_end)
  USING (n, window_start, window_end);
CREATE VIEW q7 AS
  SELECT auction, price, bidder, b.ts, extra FROM bid b
  JOIN (SELECT max(price) AS best, window_end FROM TUMBLE(TABLE bid, DESCRIPTOR(ts), INTERVAL '10' SECOND)
    GROUP BY window_start, window_end)
  ON price = best AND b.ts >= window_end - INTERVAL '10' SECOND AND b.ts < window_end;
CREATE VIEW q8 AS
  SELECT id, name, p.window_start
  FROM (SELECT id, name, window_start, window_end FROM TUMBLE(TABLE person, DESCRIPTOR(ts), INTERVAL '10' SECOND)
    GROUP BY id, name, window_start, window_end) p
  JOIN (SELECT seller, window_start, window_end FROM TUMBLE(TABLE auction, DESCRIPTOR(ts), INTERVAL '10' SECOND)
    GROUP BY seller, window_start, window_end) a
  ON id = seller AND p.window_start = a.window_start AND p.window_end = a.window_end;
CREATE VIEW q9 AS
  SELECT id, item, description, `initial`, reserve, opened, expires, seller, category, extra, bidder, price,
    offered, bid_extra
  FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY price DESC, offered) AS place FROM valid)
  WHERE place <= 1;
CREATE VIEW q10 AS
  SELECT auction, bidder, price, ts, extra, DATE_FORMAT(ts, 'yyyy-MM-dd') AS dt, DATE_FORMAT(ts, 'HH:mm') AS hm
  FROM bid;
CREATE VIEW q11 AS
  SELECT bidder, count(*), SESSION_START(ts, INTERVAL '10' SECOND), SESSION_END(ts, INTERVAL '10' SECOND)
  FROM bid GROUP BY bidder, SESSION(ts, INTERVAL '10' SECOND);
CREATE VIEW q12 AS
  SELECT bidder, count(*), window_start, window_end
  FROM TUMBLE(TABLE arriving, DESCRIPTOR(arrival), INTERVAL '10' SECOND) GROUP BY bidder, window_start, window_end;
-- Flink's files cannot be looked up, so a function holds the table.
CREATE VIEW q13 AS SELECT auction, bidder, price, ts, side_value(auction % 10000) FROM bid;
CREATE VIEW q14 AS
  SELECT auction, bidder, price,
    CASE WHEN HOUR(ts) BETWEEN 8 AND 18 THEN 'dayTime'
      WHEN HOUR(ts) <= 6 OR HOUR(ts) >= 20 THEN 'nightTime' ELSE 'otherTime' END,
    ts, extra, char_length(extra) - char_length(replace(extra, 'c', ''))
  FROM q1 WHERE price > 1000000 AND price < 50000000;
CREATE VIEW q15 AS
  SELECT dt, count(*),
    count(*) FILTER (WHERE low), count(*) FILTER (WHERE middle), count(*) FILTER (WHERE high),
    count(DISTINCT bidder), count(DISTINCT bidder) FILTER (WHERE low), count(DISTINCT bidder) FILTER (WHERE middle),
    count(DISTINCT bidder) FILTER (WHERE high),
    count(DISTINCT auction), count(DISTINCT auction) FILTER (WHERE low), count(DISTINCT auction) FILTER (WHERE middle),
    count(DISTINCT auction) FILTER (WHERE high)
  FROM ranked GROUP BY dt;
CREATE VIEW q16 AS
  SELECT channel, dt, max(hm), count(*),
    count(*) FILTER (WHERE low), count(*) FILTER (WHERE middle), count(*) FILTER (WHERE high),
    count(DISTINCT bidder), count(DISTINCT bidder) FILTER (WHERE low), count(DISTINCT bidder) FILTER (WHERE middle),
    count(DISTINCT bidder) FILTER (WHERE high),
    count(DISTINCT auction), count(DISTINCT auction) FILTER (WHERE low), count(DISTINCT auction) FILTER (WHERE middle),
    count(DISTINCT auction) FILTER (WHERE high)
  FROM ranked GROUP BY channel, dt;
CREATE VIEW q17 AS
  SELECT auction, dt, count(*),
    count(*) FILTER (WHERE low), count(*) FILTER (WHERE middle), count(*) FILTER (WHERE high),
    min(price), max(price), avg(price), sum(price)
  FROM ranked GROUP BY auction, dt;
CREATE VIEW q18 AS
  SELECT auction, bidder, price, channel, url, ts, extra
  FROM (SELECT *, row_number() OVER (PARTITION BY bidder, auction ORDER BY ts DESC) AS place FROM bid)
  WHERE place <= 1;
CREATE VIEW q19 AS
  SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bid)
  WHERE place <= 10;
CREATE VIEW q20 AS
  SELECT auction, bidder, price, channel, url, CAST(b.ts AS TIMESTAMP(3)) AS offered, b.extra AS bid_extra,
    item, description, `initial`, reserve, CAST(a.ts AS TIMESTAMP(3)) AS opened, expires, seller, category, a.extra
  FROM bid b JOIN auction a ON auction = id WHERE category = 10;
CREATE VIEW q21 AS
  SELECT * FROM (
    SELECT auction, bidder, price, channel,
      CASE lower(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
        ELSE regexp_extract(url, '(&|^)channel_id=([^&]*)', 2) END AS channel_id
    FROM bid)
  WHERE channel_id IS NOT NULL;
CREATE VIEW q22 AS
  SELECT auction, bidder, price, channel, split_index(url, '/', 3), split_index(url, '/', 4), split_index(url, '/', 5)
  FROM bid;
