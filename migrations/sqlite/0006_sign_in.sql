-- The account of each person that an identity provider has vouched for.
CREATE TABLE people (
    issuer     TEXT NOT NULL,
    subject    TEXT NOT NULL,
    account_id INTEGER NOT NULL UNIQUE REFERENCES accounts (id),
    PRIMARY KEY (issuer, subject)
) STRICT;

-- What a group gave, the loss of the group takes away.
ALTER TABLE accounts ADD COLUMN is_admin_by_group INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN is_by_group INTEGER NOT NULL DEFAULT 0;

-- Made by the registry for one sign-in or one CI job. Such a token is in no list.
ALTER TABLE tokens ADD COLUMN is_automatic INTEGER NOT NULL DEFAULT 0;

-- A browser that acts with a token's rights.
CREATE TABLE sessions (
    -- SHA-256 of the cookie.
    hash       TEXT PRIMARY KEY,
    token_id   INTEGER NOT NULL REFERENCES tokens (id),
    expires_at INTEGER NOT NULL
) STRICT;

-- A consent to `login`, until the command line collects its token.
CREATE TABLE login_codes (
    -- SHA-256 of the code.
    hash         TEXT PRIMARY KEY,
    token_id     INTEGER NOT NULL REFERENCES tokens (id),
    role         TEXT NOT NULL,
    challenge    TEXT NOT NULL,
    redirect_uri TEXT NOT NULL,
    expires_at   INTEGER NOT NULL
) STRICT;

-- The CI jobs that get a role in a namespace.
CREATE TABLE trusted_identities (
    id            INTEGER PRIMARY KEY,
    namespace_id  INTEGER NOT NULL REFERENCES namespaces (id),
    name          TEXT NOT NULL,
    issuer        TEXT NOT NULL,
    repository    TEXT NOT NULL,
    repository_id TEXT,
    git_ref       TEXT,
    environment   TEXT,
    pull_requests INTEGER NOT NULL,
    role          TEXT NOT NULL,
    UNIQUE (namespace_id, name)
) STRICT;

CREATE INDEX trusted_identities_repository ON trusted_identities (issuer, repository);

-- The identities that a job matched, which are all that its token may do.
CREATE TABLE job_roles (
    token_id    INTEGER NOT NULL REFERENCES tokens (id),
    identity_id INTEGER NOT NULL REFERENCES trusted_identities (id) ON DELETE CASCADE,
    expires_at  INTEGER NOT NULL,
    PRIMARY KEY (token_id, identity_id)
) STRICT;

-- Identity tokens that have been traded, until they are too old for any replica to accept.
CREATE TABLE spent_identity_tokens (
    issuer     TEXT NOT NULL,
    jti        TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (issuer, jti)
) STRICT;

CREATE INDEX spent_identity_tokens_expiry ON spent_identity_tokens (expires_at);
