-- What all replicas must share and no client may see, such as the key that signs download links.
CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);

-- The zips that have been sent for a provider. A release may name only these, or anyone who had
-- read a private zip's hash in a lock file could publish the hash and then download the zip.
CREATE TABLE uploaded_zips (
    package TEXT NOT NULL,
    digest  TEXT NOT NULL,
    PRIMARY KEY (package, digest)
);

CREATE TABLE native_releases (
    version_id BIGINT  PRIMARY KEY REFERENCES versions (id),
    -- The package's native.json.
    manifest   TEXT NOT NULL
);

-- The blobs that a manifest names, for backups and `gc`.
CREATE TABLE native_zips (
    version_id BIGINT  NOT NULL REFERENCES versions (id),
    archive    TEXT NOT NULL,
    PRIMARY KEY (version_id, archive)
);

CREATE INDEX native_zips_archive ON native_zips (archive);
