CREATE TABLE webhooks (
    id           INTEGER PRIMARY KEY,
    namespace_id INTEGER NOT NULL REFERENCES namespaces (id),
    name         TEXT NOT NULL,
    url          TEXT NOT NULL,
    -- Its topics, with spaces between them.
    events       TEXT NOT NULL,
    -- The key that signs its deliveries, which therefore cannot be a hash.
    secret       BLOB NOT NULL,
    created_at   INTEGER NOT NULL,
    UNIQUE (namespace_id, name)
) STRICT;

-- Both the queue and the history.
CREATE TABLE webhook_deliveries (
    id           INTEGER PRIMARY KEY,
    webhook_id   INTEGER NOT NULL REFERENCES webhooks (id),
    -- Random, so that a receiver can tell repeats by it even across a restore.
    message_id   TEXT NOT NULL UNIQUE,
    event        TEXT NOT NULL,
    subject      TEXT NOT NULL,
    body         TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    -- pending, delivered or failed.
    state        TEXT NOT NULL,
    attempts     INTEGER NOT NULL,
    outcome      TEXT,
    -- Set while it is pending.
    due_at       INTEGER,
    -- Set while a replica is sending it. Past this time, that replica is taken for dead.
    leased_until INTEGER
) STRICT;

CREATE INDEX webhook_deliveries_by_webhook ON webhook_deliveries (webhook_id, state, id);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX webhook_deliveries_leased ON webhook_deliveries (leased_until)
    WHERE leased_until IS NOT NULL;

-- The last list of versions that an upstream gave. A package is named with its host.
CREATE TABLE mirror_lists (
    package    TEXT PRIMARY KEY,
    versions   TEXT NOT NULL,
    checked_at INTEGER NOT NULL
) STRICT;

-- What an upstream version held when it was first seen.
CREATE TABLE mirror_pins (
    package    TEXT NOT NULL,
    version    TEXT NOT NULL,
    -- OS_ARCH, or empty for a module.
    platform   TEXT NOT NULL,
    -- Of a provider's zip, or of a module's files.
    digest     TEXT NOT NULL,
    -- Where among those files the module is.
    subdir     TEXT NOT NULL,
    -- A zip is stored only once somebody wants it.
    archive    TEXT,
    checked_at INTEGER NOT NULL,
    -- The last other contents that were refused, so that each is audited once.
    refused    TEXT,
    PRIMARY KEY (package, version, platform)
) STRICT;

CREATE INDEX mirror_pins_archive ON mirror_pins (archive);

-- Which replica is fetching something, so that the others wait for it.
CREATE TABLE mirror_leases (
    name   TEXT PRIMARY KEY,
    holder INTEGER NOT NULL,
    until  INTEGER NOT NULL
) STRICT;
