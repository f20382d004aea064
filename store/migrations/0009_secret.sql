-- One row: a known text, encrypted with the secret that this database is used with.
CREATE TABLE secret_check (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    sealed bytea NOT NULL
);

-- Environment values that were encrypted with an earlier secret, in case it is found again.
CREATE TABLE set_aside_env (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    sealed bytea NOT NULL
);
