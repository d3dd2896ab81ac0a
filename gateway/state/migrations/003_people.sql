-- +goose Up
-- Those who have approved so far, as JSON, where a rule asks for more than one.
ALTER TABLE approvals ADD COLUMN approvers TEXT NOT NULL DEFAULT '[]';

-- Whom a token acts for, and that person's groups as JSON.
ALTER TABLE tokens ADD COLUMN user_name TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN user_groups TEXT NOT NULL DEFAULT '[]';

-- The console's links and sessions, by digest.
CREATE TABLE logins (
    digest     TEXT PRIMARY KEY,
    identity   TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
