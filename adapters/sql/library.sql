-- The standard library. Every script can call these macros, and one of its own hides any of them.
-- A key may be several values, as in (host, metric), or true for the whole stream.

-- For each key, from an event that `begins` until the next one that `ends`, with the columns of the
-- first. An event that does both begins.
CREATE MACRO hysteresis(events, key, begins, ends) AS
  SELECT * FROM episodes(
    (SELECT * FROM latest((SELECT * FROM events WHERE begins OR ends), key) WHERE begins), key);

-- Each sample that has a value, with two more columns. `usual` is the median of the samples with
-- its key and its slot that came from `history` to `gap` before it. `anomaly_score` is its distance
-- from that, in units of their interquartile range over 1.349. That is the standard deviation of
-- normal data, but outliers hardly move it. Both are null with fewer than 12 such samples.
CREATE MACRO robust_scores(samples, key, slot, value, history, gap) AS
  SELECT * EXCLUDE ("$distance", "$range"),
         CASE WHEN "$distance" = 0 THEN 0
              WHEN "$range" = 0 THEN sign("$distance") * 'Infinity'::DOUBLE
              ELSE "$distance" * 1.349 / "$range" END AS anomaly_score
  FROM (SELECT *, CASE WHEN count(value) OVER w >= 12 THEN median(value) OVER w END AS usual,
               CASE WHEN count(value) OVER w >= 12 THEN value - median(value) OVER w END AS "$distance",
               quantile(value, 0.75) OVER w - quantile(value, 0.25) OVER w AS "$range"
        FROM samples WHERE NOT isnan(value)
        WINDOW w AS (PARTITION BY key, slot ORDER BY start_time()
                     RANGE BETWEEN history PRECEDING AND gap PRECEDING EXCLUDE GROUP));

-- From a score of `threshold` either way, until one of less than half that.
CREATE MACRO outlying(scored, key, threshold) AS
  SELECT * FROM hysteresis(scored, key, abs(anomaly_score) >= threshold,
                           coalesce(abs(anomaly_score), 0) < threshold / 2);

-- While a key's samples are far from those of the time `history` before them.
CREATE MACRO anomalies(samples, key, value, history, threshold) AS
  SELECT * FROM outlying(robust_scores(samples, key, true, value, history, history * 0),
                         key, threshold);

-- The same against that time of the earlier periods in `history`. A `period` such as 1d is cut into
-- slots such as 1h, in UTC.
CREATE MACRO seasonal_anomalies(samples, key, value, period, slot, history, threshold) AS
  SELECT * FROM outlying(
    robust_scores(
      (SELECT * FROM samples
       WHERE assert_true(slot < period AND period <= history,
                         'the slot must be shorter than the period, and the history no shorter')),
      key, time_bucket(slot, start_time()) - time_bucket(period, start_time()), value, history, slot),
    key, threshold);
