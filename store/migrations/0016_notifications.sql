-- Where a user is told of things: a browser, a mailbox or a webhook.
CREATE TABLE channels (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    kind text NOT NULL,
    label text NOT NULL,
    -- The address and its keys. It opens only with this channel's id.
    sealed_target bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    delivered_at timestamptz,
    failure text
);

CREATE INDEX channels_by_user ON channels (user_id);

-- What has yet to reach a channel. A row is made in the transaction of the event that it tells of.
CREATE TABLE deliveries (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    channel_id uuid NOT NULL REFERENCES channels ON DELETE CASCADE,
    -- A test has none.
    session_id uuid REFERENCES sessions ON DELETE CASCADE,
    kind text NOT NULL,
    text text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- When the next try is due. A worker that is trying keeps it in the future.
    due_at timestamptz NOT NULL DEFAULT now(),
    tries integer NOT NULL DEFAULT 0
);

CREATE INDEX deliveries_due ON deliveries (due_at);
CREATE INDEX deliveries_by_session ON deliveries (session_id);

-- When each user was last seen looking at a session.
CREATE TABLE watchers (
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (session_id, user_id)
);
