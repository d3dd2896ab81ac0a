-- +goose Up
-- Times are milliseconds since 1970; 0 means never.
CREATE TABLE approvals (
    id          TEXT PRIMARY KEY,
    binding     TEXT NOT NULL,
    status      TEXT NOT NULL,
    request     TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    answered_at BIGINT NOT NULL DEFAULT 0,
    answered_by TEXT NOT NULL DEFAULT '',
    note        TEXT NOT NULL DEFAULT '',
    closed_at   BIGINT NOT NULL DEFAULT 0,
    call_id     TEXT NOT NULL,
    caller      TEXT NOT NULL,
    session     TEXT NOT NULL,
    hold_keys   TEXT NOT NULL
);
CREATE INDEX approvals_by_binding ON approvals (binding, closed_at);
CREATE INDEX approvals_by_call ON approvals (call_id);
CREATE INDEX approvals_by_time ON approvals (created_at);

CREATE TABLE grants (
    id          TEXT PRIMARY KEY,
    hold_key    TEXT NOT NULL,
    caller      TEXT NOT NULL,
    session     TEXT NOT NULL,
    rule        TEXT NOT NULL,
    subject     TEXT NOT NULL,
    agent       TEXT NOT NULL,
    approval_id TEXT NOT NULL REFERENCES approvals (id),
    granted_by  TEXT NOT NULL,
    expires_at  BIGINT NOT NULL
);
CREATE INDEX grants_by_hold ON grants (hold_key, caller);

CREATE TABLE labels (
    session TEXT NOT NULL,
    label   TEXT NOT NULL,
    PRIMARY KEY (session, label)
);

-- A scope is a session or a day.
CREATE TABLE counts (
    scope TEXT NOT NULL,
    tool  TEXT NOT NULL,
    calls BIGINT NOT NULL,
    PRIMARY KEY (scope, tool)
);
