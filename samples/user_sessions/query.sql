-- Each visit: a run of a user's clicks with less than half an hour between them.
CREATE INPUT clicks FROM 'clicks.csv';

SELECT user, count(*) AS clicks, arg_min(page, start_time()) AS landing,
       count(*) FILTER (WHERE page = '/checkout') > 0 AS bought
FROM clicks
GROUP BY user, SESSION(30m);
