-- Rules over Prometheus's samples and OpenTelemetry's spans, which page through Alertmanager.
DECLARE patience = 2m;
DECLARE short_span = 5m;
DECLARE long_span = 1h;
DECLARE budget = 0.001;
DECLARE longest_deployment = 10m;
DECLARE alertmanager = 'http://127.0.0.1:9093';

CREATE INPUT metrics (job STRING, instance STRING, route STRING, code INT)
  WITH (format = 'prometheus');
-- A span comes when it has ended. To see what happened during one, a rule must wait that long.
CREATE INPUT traces WITH (format = 'otlp', delay = @longest_deployment);
CREATE INPUT maintenance (job STRING) FROM 'maintenance.csv' WITH (reload = 10s);

CREATE VIEW down AS
  SELECT job, instance
  FROM latest((SELECT * FROM metrics WHERE name = 'up'), series, within => 5m)
  WHERE value = 0;

CREATE OUTPUT silent_target TO @alertmanager WITH (format = 'alertmanager') AS
  SELECT job, instance FROM sustained(down, @patience, job, instance)
  ANTI JOIN maintenance USING (job);

-- How far each counter has risen since its last sample.
CREATE VIEW requests AS
  SELECT job, route, code, increase(value, within => 5m) OVER (PARTITION BY series) AS n
  FROM metrics WHERE name = 'http_requests_total'
  QUALIFY n IS NOT NULL;

CREATE MACRO error_ratios(span) AS
  SELECT job, route, sum(CASE WHEN code >= 500 THEN n ELSE 0 END) / nullif(sum(n), 0) AS ratio
  FROM lasting(requests, span) GROUP BY job, route;

CREATE OUTPUT error_ratio WITH (format = 'prometheus') AS
  SELECT job AS service, route, ratio AS value FROM error_ratios(@short_span);

CREATE OUTPUT many_errors TO @alertmanager
  WITH (format = 'alertmanager', annotations = 'ratio', keep_firing = @patience) AS
  SELECT job, route, round(ratio, 3) AS ratio FROM error_ratios(@short_span) WHERE ratio > 0.05;

-- At this rate, a month's budget of errors is gone in two days.
CREATE OUTPUT budget_burning TO @alertmanager
  WITH (format = 'alertmanager', annotations = 'burn_rate') AS
  SELECT job, route, round(l.ratio / @budget) AS burn_rate
  FROM error_ratios(@long_span) l JOIN error_ratios(@short_span) s USING (job, route)
  WHERE l.ratio > 14.4 * @budget AND s.ratio > 14.4 * @budget;

CREATE OUTPUT slow_while_deploying TO @alertmanager
  WITH (format = 'alertmanager', annotations = 'trace_id', keep_firing = @patience) AS
  SELECT service, r.name AS request, d.attributes->>'version' AS version, r.trace_id
  FROM traces r JOIN traces d USING (service)
  WHERE d.name = 'deploy' AND r.kind = 'server' AND r.duration > 1s;
