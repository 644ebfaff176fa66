-- A migration that has been released never changes: its checksum is recorded in every database.
-- Names are stored in lower case. Times are seconds since the Unix epoch. Flags are 0 or 1.

-- A person or a service.
CREATE TABLE accounts (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    is_admin    INTEGER NOT NULL,
    created_at  INTEGER NOT NULL,
    disabled_at INTEGER
) STRICT;

CREATE TABLE tokens (
    id         INTEGER PRIMARY KEY,
    account_id INTEGER NOT NULL REFERENCES accounts (id),
    name       TEXT NOT NULL,
    -- SHA-256 of the token, which is 256 random bits and so needs no slow hash.
    hash       TEXT NOT NULL UNIQUE,
    -- The most that it may do, whatever its account may.
    role       TEXT NOT NULL,
    -- The namespaces that it is confined to, with spaces between them. Empty for all.
    namespaces TEXT NOT NULL,
    -- The token that made this one, unless that was an admin's. Revoking it revokes this one.
    parent_id  INTEGER REFERENCES tokens (id),
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    -- A revoked token stays, so that its releases still say who published them.
    revoked_at INTEGER
) STRICT;

CREATE INDEX tokens_account ON tokens (account_id);
CREATE INDEX tokens_parent ON tokens (parent_id);

CREATE TABLE namespaces (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE,
    is_public  INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE members (
    namespace_id INTEGER NOT NULL REFERENCES namespaces (id),
    account_id   INTEGER NOT NULL REFERENCES accounts (id),
    role         TEXT NOT NULL,
    PRIMARY KEY (namespace_id, account_id)
) STRICT;

CREATE INDEX members_account ON members (account_id);

-- The keys that may sign new releases in a namespace.
CREATE TABLE namespace_keys (
    namespace_id INTEGER NOT NULL REFERENCES namespaces (id),
    public_key   TEXT NOT NULL,
    added_at     INTEGER NOT NULL,
    retired_at   INTEGER,
    PRIMARY KEY (namespace_id, public_key)
) STRICT;

CREATE TABLE packages (
    id           INTEGER PRIMARY KEY,
    namespace_id INTEGER NOT NULL REFERENCES namespaces (id),
    kind         TEXT NOT NULL,
    -- NAMESPACE/NAME/SYSTEM for a module, NAMESPACE/TYPE for a provider.
    name         TEXT NOT NULL UNIQUE
) STRICT;

CREATE INDEX packages_namespace ON packages (namespace_id);

-- A row is written only after its archive is safely stored, so a version is whole or absent.
CREATE TABLE versions (
    id           INTEGER PRIMARY KEY,
    package_id   INTEGER NOT NULL REFERENCES packages (id),
    version      TEXT NOT NULL,
    -- The tree digest, which the envelope signs.
    digest       TEXT NOT NULL,
    envelope     TEXT NOT NULL,
    -- SHA-256 of the archive's bytes, which names it in the object store.
    archive      TEXT NOT NULL,
    published_by INTEGER NOT NULL REFERENCES tokens (id),
    published_at INTEGER NOT NULL,
    UNIQUE (package_id, version)
) STRICT;

CREATE INDEX versions_archive ON versions (archive);

-- Blobs that a publish is about to store, which `gc` must leave alone.
CREATE TABLE reservations (
    -- Random, and shared by the blobs of one publish.
    holder     TEXT NOT NULL,
    digest     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (holder, digest)
) STRICT;

-- Each event is written in the transaction that makes its change.
CREATE TABLE audit_events (
    id         INTEGER PRIMARY KEY,
    created_at INTEGER NOT NULL,
    -- Null when the operator worked on the database directly.
    token_id   INTEGER REFERENCES tokens (id),
    action     TEXT NOT NULL,
    namespace  TEXT,
    subject    TEXT NOT NULL,
    detail     TEXT NOT NULL
) STRICT;

CREATE INDEX audit_events_namespace ON audit_events (namespace, id);

CREATE TRIGGER audit_events_never_change BEFORE UPDATE ON audit_events
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;

CREATE TRIGGER audit_events_never_go BEFORE DELETE ON audit_events
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
