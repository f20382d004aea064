-- The accounts that a project is shared with. Its owner is not among them.
CREATE TABLE members (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    role text NOT NULL CHECK (role IN ('viewer', 'editor')),
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, user_id)
);

CREATE INDEX members_by_user ON members (user_id);

-- Who may open each project, and as what. A disabled owner's projects are closed to their members.
CREATE VIEW roles AS
    SELECT id AS project_id, owner_id AS user_id, 'owner' AS role, created_at FROM projects WHERE NOT deleting
    UNION ALL
    SELECT m.project_id, m.user_id, m.role, m.created_at
    FROM members m JOIN projects p ON p.id = m.project_id JOIN users u ON u.id = p.owner_id
    WHERE NOT p.deleting AND NOT u.disabled;
