-- For how many minutes was each service down on each local day? In Berlin, 29 March has 23 hours.
DECLARE zone = 'Europe/Berlin';

CREATE INPUT outages FROM 'outages.csv';

-- Outages that overlap count once.
WITH down AS (SELECT DISTINCT service FROM outages)
SELECT strftime(start_time(), '%Y-%m-%d', @zone) AS day, service,
       sum(seconds(duration())) / 60 AS minutes
FROM chop(down, 'day', time_zone => @zone)
GROUP BY service, TUMBLE('day', time_zone => @zone);
