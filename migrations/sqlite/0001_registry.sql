-- A migration that has been released never changes: its checksum is recorded in every database.
-- Names are stored in lower case. Times are seconds since the Unix epoch.

CREATE TABLE tokens (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL,
    -- SHA-256 of the token, which is 256 random bits and so needs no slow hash.
    hash       TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- A revoked token stays, so that its releases still say who published them.
    revoked_at INTEGER
) STRICT;

CREATE UNIQUE INDEX tokens_live_name ON tokens (name) WHERE revoked_at IS NULL;

CREATE TABLE namespaces (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE,
    created_by INTEGER NOT NULL REFERENCES tokens (id),
    created_at INTEGER NOT NULL
) STRICT;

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
