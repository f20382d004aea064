-- The plan that should have a workflow at work, and whether one waits for its owner. Both follow from the log.
ALTER TABLE sessions ADD COLUMN running_plan uuid, ADD COLUMN has_paused_plan boolean NOT NULL DEFAULT false;

CREATE INDEX sessions_with_a_running_plan ON sessions (id) WHERE running_plan IS NOT NULL;
