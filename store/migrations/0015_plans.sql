-- The plan that should have a workflow at work. It follows from the log.
ALTER TABLE sessions ADD COLUMN running_plan uuid;

CREATE INDEX sessions_with_a_running_plan ON sessions (id) WHERE running_plan IS NOT NULL;
