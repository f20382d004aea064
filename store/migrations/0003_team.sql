ALTER TABLE users
    -- Lower case. The operator needs none.
    ADD email text UNIQUE,
    ADD password_hash text,
    ADD admin boolean NOT NULL DEFAULT false,
    ADD disabled boolean NOT NULL DEFAULT false,
    -- In place of the server's default.
    ADD allowance_usd double precision;

-- Two more kinds: 'api' is a user's own token, and 'reset' only sets a password.
ALTER TABLE tokens
    ADD id uuid NOT NULL DEFAULT gen_random_uuid(),
    ADD name text,
    ADD created_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX tokens_by_user ON tokens (user_id);
CREATE INDEX tokens_by_parent ON tokens (parent) WHERE parent IS NOT NULL;

CREATE TABLE identities (
    issuer text NOT NULL,
    subject text NOT NULL,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (issuer, subject)
);

CREATE TABLE invitations (
    id uuid PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    -- If set, the only address that may use it.
    email text,
    expires_at timestamptz NOT NULL
);

-- The counters of rate limits, which every API process shares.
CREATE TABLE attempts (
    key text PRIMARY KEY,
    count integer NOT NULL,
    until timestamptz NOT NULL
);

-- Each model call that the operator paid for. It outlives its project, or deleting one would renew an allowance.
CREATE TABLE charges (
    session_id uuid NOT NULL,
    effect_id text NOT NULL,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    usd double precision NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session_id, effect_id)
);
CREATE INDEX charges_by_user ON charges (user_id, at) INCLUDE (usd);

-- Where its adapter put it, such as a sandbox host's address.
ALTER TABLE sandboxes ADD place text NOT NULL DEFAULT '';

-- The W3C trace context of the request that asked for the job. Not in the log, so a rebuild loses it.
ALTER TABLE unfinished_jobs ADD traceparent text;
