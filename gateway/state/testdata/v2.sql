-- A dump of state.db at its second migration.
BEGIN TRANSACTION;
CREATE TABLE announced (
    channel     TEXT NOT NULL,
    approval_id TEXT NOT NULL REFERENCES approvals (id),
    PRIMARY KEY (channel, approval_id)
);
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
INSERT INTO "approvals" VALUES('0bc9e85d16','648c2dfad3eae95f626467454deced829cd50f9b0d96088775b3644ae0e1cc86','pending','{"tool":"fetch","reason":"`http://10.0.0.1` reaches 10.0.0.1, which is an internal address. Use a public address, or wait for approval.","call":{"tool":"fetch","args":{"url":"http://10.0.0.1"},"cwd":"/w","workspace":"/w","home":"/home/dev","host":"generic","agent":"a","session":"s","user":"root"},"holds":[{"rule":"network.internal","action":"connect","subject":"10.0.0.1:80","source":"http://10.0.0.1","reason":"`http://10.0.0.1` reaches 10.0.0.1, which is an internal address.","grantable":true,"lift":"waive contains \"network.internal\" if { input.url.host == \"10.0.0.1\"; input.url.port == 80 }"}]}',1798896061205,1798896961205,0,'','',0,'325e06978d56f46e','df61b05271888b8a34d64df6ffacf5b085b396c977441145de3df2bc25908b60','332badb5ad238f887e0637cf62e85d453e4ece25062178c773991af872fbfd41','1afe81eb55da45cbec0aa2996899ab3a37604c7dbf019f6aec4dc8b27a360c82');
INSERT INTO "approvals" VALUES('f2e0995291','a996c72a4092fa1042581eef22f39ae4f13db6661306edbae8f92b9ee46eb1e2','approved','{"tool":"fetch","reason":"`http://10.0.0.2` reaches 10.0.0.2, which is an internal address. Use a public address, or wait for approval.","call":{"tool":"fetch","args":{"url":"http://10.0.0.2"},"cwd":"/w","workspace":"/w","home":"/home/dev","host":"generic","agent":"a","session":"s","user":"root"},"holds":[{"rule":"network.internal","action":"connect","subject":"10.0.0.2:80","source":"http://10.0.0.2","reason":"`http://10.0.0.2` reaches 10.0.0.2, which is an internal address.","grantable":true,"lift":"waive contains \"network.internal\" if { input.url.host == \"10.0.0.2\"; input.url.port == 80 }"}]}',1798896061236,1798896961256,1798896061256,'root','',0,'748b18cd58439036','df61b05271888b8a34d64df6ffacf5b085b396c977441145de3df2bc25908b60','332badb5ad238f887e0637cf62e85d453e4ece25062178c773991af872fbfd41','6a61f9c439f0098355f45d0dca7207b6f29a3935a54b7bd0eec474ee4a2e4765');
CREATE TABLE channels (
    id         TEXT PRIMARY KEY,
    not_before BIGINT NOT NULL,
    pause      BIGINT NOT NULL,
    failure    TEXT NOT NULL
);
CREATE TABLE counts (
    scope TEXT NOT NULL,
    tool  TEXT NOT NULL,
    calls BIGINT NOT NULL,
    PRIMARY KEY (scope, tool)
);
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2027-01-02 13:21:01');
INSERT INTO "goose_db_version" VALUES(2,1,1,'2027-01-02 13:21:01');
INSERT INTO "goose_db_version" VALUES(3,2,1,'2027-01-02 13:21:01');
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
INSERT INTO "grants" VALUES('534cd9bf4b','6a61f9c439f0098355f45d0dca7207b6f29a3935a54b7bd0eec474ee4a2e4765','df61b05271888b8a34d64df6ffacf5b085b396c977441145de3df2bc25908b60','','network.internal','10.0.0.2:80','a','f2e0995291','root',4390896061256);
CREATE TABLE labels (
    session TEXT NOT NULL,
    label   TEXT NOT NULL,
    PRIMARY KEY (session, label)
);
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
INSERT INTO "tokens" VALUES('ci','auditor','a740dfb47c7c969986e88776d799277113778dba02646be07ba477e21ba8d8f7',1798896061273);
CREATE INDEX approvals_by_binding ON approvals (binding, closed_at);
CREATE INDEX approvals_by_call ON approvals (call_id);
CREATE INDEX approvals_by_time ON approvals (created_at);
CREATE INDEX grants_by_hold ON grants (hold_key, caller);
CREATE INDEX approvals_by_status ON approvals (status, expires_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('goose_db_version',3);
COMMIT;
