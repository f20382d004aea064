-- Where a claimed model call is kept, so that any worker can collect it.
ALTER TABLE claims ADD COLUMN kept_at text;
