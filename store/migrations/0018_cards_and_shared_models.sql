-- Derived from the log: when a session's last job ended, and what its card says of that job's end.
ALTER TABLE sessions
    ADD worked_at timestamptz NOT NULL DEFAULT now(),
    ADD last_stopped boolean NOT NULL DEFAULT false,
    ADD last_cause text;
UPDATE sessions s SET worked_at = updated_at, last_stopped = last_outcome IS NOT DISTINCT FROM 'abandoned' AND EXISTS (
    SELECT FROM events WHERE session_id = s.id AND key = (
        SELECT replace(key, 'job.completed', 'job.cancel_requested') FROM events
        WHERE session_id = s.id AND type = 'job.completed' ORDER BY seq DESC LIMIT 1
    )
);

ALTER TABLE projects
    -- The name is the first message's words, and the app's own title is shown in its place. A model wrote that, so it is
    -- kept apart from the name, which goes into notifications.
    ADD name_is_provisional boolean NOT NULL DEFAULT false,
    ADD app_title text,
    ADD live_env_changed_at timestamptz;

-- The operator lets everyone call this model of theirs, within their allowances.
ALTER TABLE saved_models ADD shared boolean NOT NULL DEFAULT false;
