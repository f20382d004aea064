-- What the log's rules know of a session, as JSON. It is folded from the log again if it is missing or behind.
ALTER TABLE sessions ADD log_state text;

-- Finds one fact, such as a session's checkpoints, without reading its whole log.
CREATE INDEX events_by_type ON events (session_id, type, seq)
    WHERE type NOT IN ('agent.message', 'agent.thinking', 'command.output');
