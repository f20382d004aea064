ALTER TABLE projects
    ADD site_access text NOT NULL DEFAULT 'link',
    -- Keyed with the server's secret.
    ADD site_password_hash text,
    ADD site_name text UNIQUE,
    ADD site_domain text UNIQUE;

ALTER TABLE releases
    -- JSON, for a release that is run. Its release_files are then only what an old tab may still ask for.
    ADD server text,
    -- A release that is run is recorded first, and served only once it has been seen to start.
    ADD was_served boolean NOT NULL DEFAULT true;

-- A project that has been published with a server. Its row is the lock under which its data's index changes.
CREATE TABLE live_apps (
    project_id uuid PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    -- Raised by each step of its workflow, which shuts out earlier workers.
    epoch bigint NOT NULL DEFAULT 0,
    state text NOT NULL DEFAULT 'gone',
    -- Only the sandbox of this generation gets visitors, and only its data is saved.
    generation bigint NOT NULL DEFAULT 0,
    place text NOT NULL DEFAULT '',
    -- The id of the launch that is known to be open to visitors.
    launched text,
    wanted_until timestamptz NOT NULL DEFAULT '-infinity',
    sleep_cause text,
    -- The release whose tasks Temporal has, and how many it may have.
    scheduled_release uuid,
    schedule_count integer NOT NULL DEFAULT 0,
    -- JSON: the hosts that it may reach, and every one that a session's approval has ever added.
    hosts text NOT NULL DEFAULT '[]',
    inherited_hosts text NOT NULL DEFAULT '[]',

    -- The worker that fetches its data, log and mail, and what that last saw.
    watcher uuid,
    watched_until timestamptz NOT NULL DEFAULT '-infinity',
    is_save_asked boolean NOT NULL DEFAULT false,
    trouble text,
    is_full boolean NOT NULL DEFAULT false,
    data_bytes bigint NOT NULL DEFAULT 0,

    -- The time of its data's history, which never repeats or goes back.
    clock timestamptz NOT NULL DEFAULT now(),
    -- When the latest save of its files was begun, and the lineages that covered its databases then.
    files_saved_at timestamptz NOT NULL DEFAULT now(),
    lineages text[] NOT NULL DEFAULT '{}',
    -- When the latest save of only its databases was begun, and the paths that it covered.
    databases_saved_at timestamptz NOT NULL DEFAULT now(),
    database_paths bytea[] NOT NULL DEFAULT '{}',
    pruned_at timestamptz NOT NULL DEFAULT now(),
    -- Before this, only tenth minutes and backups are kept, and a save that was begun may name chunks that are gone.
    all_kept_since timestamptz NOT NULL DEFAULT 'epoch',
    -- Earlier moments, but for backups, have been forgotten for want of room.
    kept_since timestamptz NOT NULL DEFAULT '-infinity'
);

-- How many apps each owner has that hold processes, and how many that wait for room.
CREATE VIEW live_app_owners AS
SELECT p.owner_id, count(*) FILTER (WHERE a.state NOT IN ('gone', 'asleep')) AS up,
       count(*) FILTER (WHERE a.state IN ('gone', 'asleep')) AS waiting
FROM live_apps a JOIN projects p ON p.id = a.project_id
WHERE a.state NOT IN ('gone', 'asleep') OR a.wanted_until > now() GROUP BY p.owner_id;

-- A release to switch to, or a time to take the data back to. They are made in order.
CREATE TABLE live_changes (
    id uuid PRIMARY KEY,
    project_id uuid NOT NULL REFERENCES live_apps ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    release_id uuid,
    restore_to timestamptz,
    state text NOT NULL DEFAULT 'asked',
    switches integer NOT NULL DEFAULT 0,
    -- The ids of the losses that the owner has accepted.
    accepted text[] NOT NULL DEFAULT '{}',
    -- JSON.
    losses text NOT NULL DEFAULT '[]',
    -- One that is still switching and has a failure was withdrawn, and can only fail.
    failure text NOT NULL DEFAULT '',
    -- The data as it was just before the change.
    backup_at timestamptz,
    CHECK ((release_id IS NULL) <> (restore_to IS NULL))
);
CREATE INDEX live_changes_by_project ON live_changes (project_id, created_at);

-- Every version of every file of a live app's data. The data at any moment is the rows whose time holds that moment.
-- A row's chunks are in the object store before it is.
CREATE TABLE live_files (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id uuid NOT NULL REFERENCES live_apps ON DELETE CASCADE,
    path bytea NOT NULL,
    -- If set, this is that file of a Litestream replica of the database at the path, which counts before a plain copy.
    lineage text NOT NULL,
    number bigint NOT NULL,
    mode bigint NOT NULL,
    size bigint NOT NULL,
    modified_ms bigint NOT NULL,
    link_target bytea NOT NULL,
    -- The objects' names, with spaces between.
    chunks text NOT NULL,
    since timestamptz NOT NULL,
    until timestamptz NOT NULL DEFAULT 'infinity'
);
CREATE INDEX live_files_by_time ON live_files (project_id, until);

CREATE TABLE live_log (
    id bigint GENERATED ALWAYS AS IDENTITY,
    project_id uuid NOT NULL REFERENCES live_apps ON DELETE CASCADE,
    at timestamptz NOT NULL,
    is_error boolean NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (project_id, id)
);
