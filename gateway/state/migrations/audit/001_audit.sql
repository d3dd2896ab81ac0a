-- +goose Up
-- The audit log, on PostgreSQL alone. Its chains are named ID-1, ID-2 and so on.
CREATE TABLE audit_name (id TEXT NOT NULL);
INSERT INTO audit_name VALUES (substr(md5(random()::text || clock_timestamp()::text), 1, 16));

-- line is the record. The other columns only find it, and claw audit verify checks them.
CREATE TABLE audit (
    chain   INTEGER NOT NULL,
    seq     BIGINT NOT NULL,
    time    TIMESTAMPTZ NOT NULL,
    call_id TEXT COLLATE "C",
    request TEXT COLLATE "C",
    session TEXT COLLATE "C",
    line    TEXT NOT NULL,
    PRIMARY KEY (chain, seq)
);
CREATE INDEX audit_by_time ON audit (time, chain, seq);
CREATE INDEX audit_by_call ON audit (call_id) WHERE call_id IS NOT NULL;
CREATE INDEX audit_by_request ON audit (request) WHERE request IS NOT NULL;
CREATE INDEX audit_by_session ON audit (session) WHERE session IS NOT NULL;

CREATE TABLE audit_checkpoints (
    id    BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    unmet BOOLEAN NOT NULL,
    note  TEXT NOT NULL
);
CREATE UNIQUE INDEX audit_checkpoints_unmet ON audit_checkpoints (md5(note)) WHERE unmet;

CREATE TABLE audit_policies (digest TEXT COLLATE "C" PRIMARY KEY, policy TEXT NOT NULL);

-- This stops the owner's slips. What stops a gateway is that its role lacks the right.
-- +goose StatementBegin
CREATE FUNCTION audit_is_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND current_setting('claw.archiving', true) = 'on' THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION 'the audit log is append-only; move old records with claw audit archive';
END $$;
-- +goose StatementEnd
CREATE TRIGGER audit_is_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION audit_is_append_only();
