-- The version that stands for the package, and its status.
ALTER TABLE packages ADD COLUMN current_version TEXT;
ALTER TABLE packages ADD COLUMN status TEXT NOT NULL DEFAULT 'active';
-- Rises, across all packages, whenever those are set, so a replica can ask for what is new.
ALTER TABLE packages ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
UPDATE packages SET current_version =
    (SELECT version FROM versions WHERE package_id = packages.id ORDER BY id DESC LIMIT 1);

CREATE INDEX packages_revision ON packages (revision);

-- The README's first paragraph, as plain text.
ALTER TABLE release_details ADD COLUMN description TEXT NOT NULL DEFAULT '';

-- The files that pages show, other than the top README and the changelog.
CREATE TABLE release_documents (
    version_id BIGINT NOT NULL REFERENCES versions (id),
    path       TEXT NOT NULL,
    content    TEXT NOT NULL,
    PRIMARY KEY (version_id, path)
);

-- The modules and providers that a release asks for, in any registry.
CREATE TABLE dependencies (
    version_id  BIGINT NOT NULL REFERENCES versions (id),
    -- With its host.
    address     TEXT NOT NULL,
    requirement TEXT NOT NULL,
    PRIMARY KEY (version_id, address, requirement)
);

CREATE INDEX dependencies_address ON dependencies (address);

CREATE TABLE downloads (
    version_id BIGINT PRIMARY KEY REFERENCES versions (id),
    total      BIGINT NOT NULL
);

-- What root modules last reported of their locks.
CREATE TABLE root_locks (
    root        TEXT NOT NULL,
    version_id  BIGINT NOT NULL REFERENCES versions (id),
    account_id  BIGINT NOT NULL REFERENCES accounts (id),
    reported_at BIGINT NOT NULL,
    PRIMARY KEY (root, version_id, account_id)
);

CREATE INDEX root_locks_version ON root_locks (version_id);
CREATE INDEX root_locks_account ON root_locks (account_id, reported_at);
