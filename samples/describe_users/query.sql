-- A processor, from the plugin that processor.cpp builds:
--
--   whilst run query.sql --plugin ../../build/lib/describe_users.so
CREATE INPUT users (id UUID, name STRING, description STRING, team STRING) FROM 'users.tsv'
  WITH (shape = 'table');

-- `id` and `team` pass through by themselves, so the filter runs before the processor does.
SELECT * FROM (
  PROCESS users
  PRODUCE (id, new_id UUID, summary STRING, team)
  READONLY (id, team)
  REQUIRED (name, description)
  USING describe_user(': '))
WHERE team <> 'retired';
