-- Nexmark's queries, as the views q0 to q22. People sell items in auctions, and bid for them.
-- Where the benchmark has a running result, `forever` keeps each event in it, and each version of a
-- row is live for as long as it is the latest.

CREATE INPUT person (
  id INT, name STRING, email STRING, card STRING, city STRING, state STRING, time TIMESTAMP, extra STRING
) FROM 'person.csv' WITH (header = false, delay = 0);
CREATE INPUT auction (
  id INT, item STRING, description STRING, initial INT, reserve INT, time TIMESTAMP, expires TIMESTAMP,
  seller INT, category INT, extra STRING
) FROM 'auction.csv' WITH (header = false, delay = 0);
CREATE INPUT bid (
  auction INT, bidder INT, price INT, channel STRING, url STRING, time TIMESTAMP, extra STRING
) FROM 'bid.csv' WITH (header = false, delay = 0);
CREATE INPUT side (key INT, value STRING) FROM 'side.csv' WITH (header = false, shape = 'table');

-- Each bid that came while its auction was open, the last millisecond included.
CREATE VIEW valid AS
  SELECT a.id, item, description, initial, reserve, a.time AS opened, expires, seller, category, a.extra,
    bidder, price, b.time AS offered, b.extra AS bid_extra
  FROM lasting(auction, expires - time + 1ns) a JOIN bid b ON a.id = b.auction;

-- Pass through.
CREATE VIEW q0 AS SELECT auction, bidder, price, extra FROM bid;

-- Dollars as euros.
CREATE VIEW q1 AS SELECT auction, bidder, 0.908 * CAST(price AS DECIMAL(19, 0)) AS price, extra FROM bid;

-- The bids in some auctions.
CREATE VIEW q2 AS SELECT auction, price FROM bid WHERE auction % 123 = 0;

-- Who sells in one category, in three states.
CREATE VIEW q3 AS
  SELECT name, city, state, a.id FROM forever(auction) a JOIN forever(person) p ON seller = p.id
  WHERE category = 10 AND state IN ('OR', 'ID', 'CA');

-- The average winning price in each category.
CREATE VIEW q4 AS
  SELECT category, avg(best) AS average
  FROM (SELECT category, max(price) AS best FROM forever(valid) GROUP BY id, category) GROUP BY category;

-- The auctions with the most bids in the last ten seconds, every two.
CREATE VIEW q5 AS
  SELECT auction, n FROM (SELECT auction, count(*) AS n FROM bid GROUP BY auction, HOP(10s, 2s))
  QUALIFY rank() OVER (PARTITION BY start_time() ORDER BY n DESC) = 1;

-- Each seller's average price over the last ten auctions that have closed.
CREATE VIEW sold AS
  SELECT id, seller, max(price) AS price FROM at_end(lasting(valid, expires - offered + 1ns))
  GROUP BY id, seller, SNAPSHOT();
CREATE VIEW q6 AS
  SELECT seller, avg(price) OVER (PARTITION BY seller ORDER BY start_time(), id ROWS 9 PRECEDING) AS average
  FROM sold;

-- The highest bids of each ten seconds.
CREATE VIEW q7 AS
  SELECT auction, price, bidder, extra
  FROM bid JOIN (SELECT max(price) AS price FROM bid GROUP BY TUMBLE(10s)) USING (price);

-- People who opened an auction within the ten seconds in which they came.
CREATE VIEW q8 AS
  SELECT id, name FROM (SELECT id, name FROM person GROUP BY id, name, TUMBLE(10s))
  JOIN (SELECT seller FROM auction GROUP BY seller, TUMBLE(10s)) ON id = seller;

-- The winning bid of each auction.
CREATE VIEW q9 AS
  SELECT * FROM forever(valid) QUALIFY row_number() OVER (PARTITION BY id ORDER BY price DESC, offered) = 1;

-- Every bid, for a folder that is partitioned by day and minute.
CREATE VIEW q10 AS
  SELECT auction, bidder, price, extra, strftime(time, '%Y-%m-%d') AS day, strftime(time, '%H:%M') AS minute
  FROM bid;

-- How many bids each of a bidder's sessions has.
CREATE VIEW q11 AS SELECT bidder, count(*) AS n FROM bid GROUP BY bidder, SESSION(10s);

-- The same for each ten seconds of arrival. A file's own times stand in for that; a server's input
-- would have `time = arrival()`.
CREATE VIEW q12 AS SELECT bidder, count(*) AS n FROM bid GROUP BY bidder, TUMBLE(10s);

-- Each bid with a row of a table.
CREATE VIEW q13 AS SELECT auction, bidder, price, value FROM bid JOIN side ON auction % 10000 = key;

-- Calculations.
CREATE VIEW q14 AS
  SELECT auction, bidder, price,
    CASE WHEN hour(time) BETWEEN 8 AND 18 THEN 'dayTime'
      WHEN hour(time) <= 6 OR hour(time) >= 20 THEN 'nightTime' ELSE 'otherTime' END AS period,
    extra, length(extra) - length(replace(extra, 'c', '')) AS cs
  FROM q1 WHERE price > 1000000 AND price < 50000000;

CREATE VIEW ranked AS
  SELECT auction, bidder, price, channel, strftime(time, '%Y-%m-%d') AS day, strftime(time, '%H:%M') AS minute,
    price < 10000 AS low, price >= 10000 AND price < 1000000 AS middle, price >= 1000000 AS high
  FROM bid;

-- Each day's bids, bidders and auctions, by level of price.
CREATE VIEW q15 AS
  SELECT day, count(*) AS bids, count(*) FILTER (WHERE low) AS low_bids,
    count(*) FILTER (WHERE middle) AS middle_bids, count(*) FILTER (WHERE high) AS high_bids,
    count(DISTINCT bidder) AS bidders, count(DISTINCT bidder) FILTER (WHERE low) AS low_bidders,
    count(DISTINCT bidder) FILTER (WHERE middle) AS middle_bidders,
    count(DISTINCT bidder) FILTER (WHERE high) AS high_bidders,
    count(DISTINCT auction) AS auctions, count(DISTINCT auction) FILTER (WHERE low) AS low_auctions,
    count(DISTINCT auction) FILTER (WHERE middle) AS middle_auctions,
    count(DISTINCT auction) FILTER (WHERE high) AS high_auctions
  FROM forever(ranked) GROUP BY day;

-- The same for each channel.
CREATE VIEW q16 AS
  SELECT channel, day, max(minute) AS minute, count(*) AS bids, count(*) FILTER (WHERE low) AS low_bids,
    count(*) FILTER (WHERE middle) AS middle_bids, count(*) FILTER (WHERE high) AS high_bids,
    count(DISTINCT bidder) AS bidders, count(DISTINCT bidder) FILTER (WHERE low) AS low_bidders,
    count(DISTINCT bidder) FILTER (WHERE middle) AS middle_bidders,
    count(DISTINCT bidder) FILTER (WHERE high) AS high_bidders,
    count(DISTINCT auction) AS auctions, count(DISTINCT auction) FILTER (WHERE low) AS low_auctions,
    count(DISTINCT auction) FILTER (WHERE middle) AS middle_auctions,
    count(DISTINCT auction) FILTER (WHERE high) AS high_auctions
  FROM forever(ranked) GROUP BY channel, day;

-- Each auction's bids of each day.
CREATE VIEW q17 AS
  SELECT auction, day, count(*) AS bids, count(*) FILTER (WHERE low) AS low_bids,
    count(*) FILTER (WHERE middle) AS middle_bids, count(*) FILTER (WHERE high) AS high_bids,
    min(price) AS least, max(price) AS greatest, avg(price) AS average, sum(price) AS total
  FROM forever(ranked) GROUP BY auction, day;

-- Each bidder's last bid in each auction.
CREATE VIEW q18 AS SELECT auction, bidder, price, channel, url, extra FROM latest(bid, bidder, auction);

-- The ten highest bids of each auction.
CREATE VIEW q19 AS
  SELECT auction, bidder, price, channel, url, time AS offered, extra,
    row_number() OVER (PARTITION BY auction ORDER BY price DESC, time, bidder, extra) AS place
  FROM forever(bid) QUALIFY place <= 10;

-- The bids in one category, each with its auction.
CREATE VIEW q20 AS
  SELECT auction, bidder, price, channel, url, b.time AS offered, b.extra AS bid_extra,
    item, description, initial, reserve, a.time AS opened, expires, seller, category, a.extra
  FROM forever(bid) b JOIN forever(auction) a ON auction = id WHERE category = 10;

-- The id of each bid's channel.
CREATE VIEW q21 AS
  SELECT * FROM (
    SELECT auction, bidder, price, channel,
      CASE lower(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
        ELSE regexp_extract(url, '(&|^)channel_id=([^&]*)', 2) END AS channel_id
    FROM bid)
  WHERE channel_id IS NOT NULL;

-- The folders of each bid's URL.
CREATE VIEW q22 AS
  SELECT auction, bidder, price, channel,
    split_part(url, '/', 4) AS first, split_part(url, '/', 5) AS second, split_part(url, '/', 6) AS third
  FROM bid;
