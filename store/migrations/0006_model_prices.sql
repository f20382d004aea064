-- In US dollars per million tokens, as the model's owner gave them.
ALTER TABLE saved_models
    ADD input_usd double precision,
    ADD output_usd double precision,
    ADD cache_read_usd double precision,
    ADD CHECK ((input_usd IS NULL) = (output_usd IS NULL));

-- For an Anthropic key that spans workspaces.
ALTER TABLE saved_models ADD workspace_id text;

-- The most that an open model call can cost beyond its estimate. It is set only where a limit is shared with other jobs.
ALTER TABLE claims ADD held_usd double precision NOT NULL DEFAULT 0;
