CREATE TABLE users (
    id uuid PRIMARY KEY,
    operator boolean NOT NULL,
    default_model text,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE tokens (
    hash bytea PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    -- 'setting' is SIESTA_TOKEN. 'browser' is a cookie, which ends with the token that it was traded for.
    kind text NOT NULL,
    parent bytea REFERENCES tokens ON DELETE CASCADE,
    expires_at timestamptz
);

CREATE TABLE saved_models (
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    model text NOT NULL,
    url text,
    sealed_key bytea,
    key_hint text,
    saved_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, model)
);

CREATE TABLE projects (
    id uuid PRIMARY KEY,
    owner_id uuid NOT NULL REFERENCES users,
    name text,
    unattended_retries boolean NOT NULL DEFAULT false,
    screenshot_commit text,
    -- The intent to delete. From then on the owner no longer sees the project.
    deleting boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX projects_by_owner ON projects (owner_id);
CREATE INDEX projects_deleting ON projects (id) WHERE deleting;

-- A session's row is the lock under which its log, jobs and sandbox change.
CREATE TABLE sessions (
    id uuid PRIMARY KEY,
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    head bigint NOT NULL DEFAULT 0,
    head_hash bytea NOT NULL,
    epoch bigint NOT NULL DEFAULT 0,
    commit_sha text NOT NULL,
    preview_key text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    active_at timestamptz NOT NULL DEFAULT now(),
    watched_until timestamptz NOT NULL DEFAULT '-infinity',
    -- Derived from the log.
    last_outcome text,
    preview_url text
);
CREATE INDEX sessions_by_project ON sessions (project_id, created_at);

CREATE TABLE events (
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq bigint NOT NULL CHECK (seq > 0),
    key text NOT NULL,
    type text NOT NULL,
    version smallint NOT NULL,
    bytes bytea NOT NULL,
    hash bytea NOT NULL,
    PRIMARY KEY (session_id, seq),
    UNIQUE (session_id, key)
);

-- Events go only with their session, whose row is already gone when the cascade reaches them.
CREATE FUNCTION refuse_event_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND NOT EXISTS (SELECT FROM sessions WHERE id = OLD.session_id) THEN
        RETURN OLD;
    END IF;
    RAISE EXCEPTION 'the event log is append-only';
END $$;
CREATE TRIGGER events_are_append_only BEFORE UPDATE OR DELETE ON events
    FOR EACH ROW EXECUTE FUNCTION refuse_event_change();

-- Derived from the log: the jobs that have not ended.
CREATE TABLE unfinished_jobs (
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    job_id uuid NOT NULL,
    message_seq bigint NOT NULL,
    state text NOT NULL CHECK (state IN ('queued', 'running', 'paused')),
    cancel_requested boolean NOT NULL DEFAULT false,
    turn_id uuid,
    PRIMARY KEY (session_id, job_id)
);
CREATE UNIQUE INDEX one_open_job ON unfinished_jobs (session_id) WHERE state <> 'queued';

-- Derived from the log, but for the nonce and the lease: the effect that is claimed and not yet settled.
CREATE TABLE claims (
    session_id uuid PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    effect_id text NOT NULL,
    nonce uuid,
    lease_until timestamptz NOT NULL DEFAULT '-infinity'
);

-- A project's history is the objects of these packs. Each is immutable, and is in the object store before its row is.
CREATE TABLE packs (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    position bigint GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL,
    tip text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('commit', 'shelf')),
    PRIMARY KEY (project_id, name)
);

CREATE TABLE sandboxes (
    session_id uuid PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    generation bigint NOT NULL,
    state text NOT NULL CHECK (state IN ('starting', 'running', 'saving', 'gone')),
    -- Renewed by whoever is starting or saving it.
    lease_until timestamptz NOT NULL,
    snapshot_generation bigint,
    snapshot_shelf text
);
CREATE INDEX sandboxes_in_use ON sandboxes (session_id) WHERE state <> 'gone';
