-- How long did each request take? One with no response in time has a null status.
DECLARE timeout = 2s;

CREATE INPUT requests FROM 'requests.jsonl';
CREATE INPUT responses FROM 'responses.jsonl';

SELECT id, path, status, duration() AS took
FROM requests UNTIL JOIN responses USING (id) WITHIN @timeout;
