-- The git remote that a project remembers, and the checkpoint that waits to be pushed there.
CREATE TABLE remotes (
    project_id uuid PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    url text NOT NULL,
    branch text,
    -- A user's name and a token. It opens only with this project and this URL.
    sealed_login bytea,
    -- The session whose checkpoints are pushed by themselves.
    auto_push_session uuid REFERENCES sessions ON DELETE SET NULL,
    due_commit text,
    -- When the next try is due. A worker that is trying keeps it in the future.
    due_at timestamptz,
    -- Raised by each worker that takes the push up, which shuts out the one before.
    claim bigint NOT NULL DEFAULT 0,
    failures integer NOT NULL DEFAULT 0
);

CREATE INDEX remotes_due ON remotes (due_at) WHERE due_at IS NOT NULL;
