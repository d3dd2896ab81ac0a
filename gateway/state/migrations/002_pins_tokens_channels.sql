-- +goose Up
-- The definitions of MCP tools that were seen first, or approved since.
CREATE TABLE pins (
    server     TEXT NOT NULL,
    tool       TEXT NOT NULL,
    digest     TEXT NOT NULL,
    definition TEXT NOT NULL,
    pinned_at  BIGINT NOT NULL,
    PRIMARY KEY (server, tool, digest)
);

CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    role       TEXT NOT NULL,
    digest     TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

-- A channel is one entry of approvals.notify, by a digest of it.
CREATE TABLE channels (
    id         TEXT PRIMARY KEY,
    not_before BIGINT NOT NULL,
    pause      BIGINT NOT NULL,
    failure    TEXT NOT NULL
);

CREATE TABLE announced (
    channel     TEXT NOT NULL,
    approval_id TEXT NOT NULL REFERENCES approvals (id),
    PRIMARY KEY (channel, approval_id)
);

CREATE INDEX approvals_by_status ON approvals (status, expires_at);
