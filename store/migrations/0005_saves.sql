-- A sandbox whose processes have died is 'restarting' on its files. One that holds a failed turn's files is 'retiring':
-- it is saved as soon as it can be, and does no more work.
ALTER TABLE sandboxes
    DROP CONSTRAINT sandboxes_state_check,
    ADD CONSTRAINT sandboxes_state_check
        CHECK (state IN ('starting', 'running', 'restarting', 'saving', 'retiring', 'gone')),
    -- The generation that its provider is about to end.
    ADD COLUMN expiring_generation bigint,
    -- The latest save that was begun, and the lease of whoever began it.
    ADD COLUMN save_number bigint NOT NULL DEFAULT 0,
    ADD COLUMN save_lease_until timestamptz NOT NULL DEFAULT '-infinity',
    -- The latest save that is whole.
    ADD COLUMN saved_number bigint,
    ADD COLUMN saved_digest text NOT NULL DEFAULT '',
    -- Null unless that save holds source.
    ADD COLUMN saved_base text,
    -- When the timer is next due, and when it last found or made the save up to date.
    ADD COLUMN save_due_at timestamptz NOT NULL DEFAULT now(),
    ADD COLUMN saved_at timestamptz NOT NULL DEFAULT now(),
    -- The first release kept a put-away app's data as one tar file. It counts until the first save replaces it.
    ADD COLUMN tar_generation bigint;
UPDATE sandboxes SET tar_generation = snapshot_generation;

-- The model addresses that have ever answered, by their SHA-256.
CREATE TABLE answered_addresses (hash bytea PRIMARY KEY);
