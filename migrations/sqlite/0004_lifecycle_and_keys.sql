-- The version's marks (deprecated, yanked, revoked), as the API's JSON. Null for none.
ALTER TABLE versions ADD COLUMN lifecycle TEXT;
-- Whether all its signatures rest on compromised keys. Set again whenever keys change.
ALTER TABLE versions ADD COLUMN needs_countersigning INTEGER NOT NULL DEFAULT 0;

-- From 1, in the order of registration, for the keys that need no endorsement.
ALTER TABLE namespace_keys ADD COLUMN root_number INTEGER;
ALTER TABLE namespace_keys ADD COLUMN compromised_at INTEGER;
UPDATE namespace_keys SET root_number = 1;

CREATE TABLE endorsements (
    id           INTEGER PRIMARY KEY,
    namespace_id INTEGER NOT NULL REFERENCES namespaces (id),
    envelope     TEXT NOT NULL
) STRICT;

CREATE INDEX endorsements_namespace ON endorsements (namespace_id);
