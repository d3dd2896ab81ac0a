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
    digest     TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);
