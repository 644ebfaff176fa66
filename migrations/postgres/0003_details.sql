-- What the registry read from a release's files and from its signed statement.
CREATE TABLE release_details (
    version_id     BIGINT  PRIMARY KEY REFERENCES versions (id),
    source_url     TEXT,
    source_commit  TEXT,
    -- An owner's reason for letting the release past the semver guard.
    guard_override TEXT,
    -- JSON, with a format number. Null for a native provider, whose schema is not known.
    interface      TEXT,
    readme         TEXT,
    changelog      TEXT
);
