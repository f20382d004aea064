ALTER TABLE projects
    -- Names the published app's origin, so it never changes.
    ADD site_key text NOT NULL UNIQUE DEFAULT replace(gen_random_uuid()::text, '-', ''),
    -- The release that is served, if any.
    ADD release_id uuid,
    -- The app's environment values, as one encrypted JSON object.
    ADD sealed_env bytea;

-- A checkpoint's build. Its id is that of the job which made it.
CREATE TABLE releases (
    id uuid PRIMARY KEY,
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    session_id uuid NOT NULL,
    commit_sha text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX releases_by_project ON releases (project_id, created_at);

-- Each is in the object store, under its content id, before its row is.
CREATE TABLE release_files (
    release_id uuid NOT NULL REFERENCES releases ON DELETE CASCADE,
    path text NOT NULL,
    blob_id text NOT NULL,
    PRIMARY KEY (release_id, path)
);

-- A job that only publishes says nothing about the app, so it leaves the session's last outcome alone.
ALTER TABLE unfinished_jobs ADD publishes boolean NOT NULL DEFAULT false;
