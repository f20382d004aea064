ALTER TABLE projects
    ADD mode text NOT NULL DEFAULT 'auto',
    ADD job_cap_usd double precision,
    ADD project_cap_usd double precision;

-- Everything below is derived from the log.
ALTER TABLE sessions
    -- Without what a branch inherited, so that a project's sessions add up.
    ADD spent_usd double precision NOT NULL DEFAULT 0,
    ADD source_session_id uuid,
    ADD source_seq bigint;

ALTER TABLE unfinished_jobs
    ADD calls_a_model boolean NOT NULL DEFAULT true,
    ADD edited_seq bigint,
    ADD unheard_steer boolean NOT NULL DEFAULT false,
    -- The tool call that waits for an answer.
    ADD approval text;

ALTER TABLE claims ADD estimated_usd double precision;
