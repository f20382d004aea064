-- The line of sessions that wait for room for a sandbox. A place counts for as long as its session keeps asking.
CREATE TABLE sandbox_waits (
    session_id uuid PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    owner_id uuid NOT NULL,
    since timestamptz NOT NULL,
    until timestamptz NOT NULL,
    -- Its owner has their whole share, so it holds up nobody else's sessions.
    is_over_share boolean NOT NULL
);

-- The epoch that names the clean room in which the last checks passed, if that has been kept for its build.
ALTER TABLE sandboxes ADD built_room bigint;
