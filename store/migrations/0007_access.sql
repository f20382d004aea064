-- Raised whenever a user's access is taken back. A request that was admitted before then can issue nothing afterwards.
ALTER TABLE users ADD access_version integer NOT NULL DEFAULT 0;

-- The admin who made a reset link or an invitation. It is null for those that an earlier release made.
ALTER TABLE tokens ADD made_by uuid REFERENCES users ON DELETE CASCADE;
ALTER TABLE invitations ADD made_by uuid REFERENCES users ON DELETE CASCADE;

-- Environment values that were replaced or removed, as one encrypted JSON list. They are still redacted.
ALTER TABLE projects ADD sealed_former_env bytea;
