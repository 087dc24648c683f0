-- Before a restore: renames the database keyturn to keyturn_old, and puts an empty one with the same owner in its place.
-- Run it with psql as an administrator, connected to another database. If it fails, keyturn is as it was.
\set ON_ERROR_STOP on

SELECT datdba::regrole AS owner FROM pg_database WHERE datname = 'keyturn' \gset
-- Left by an earlier attempt that failed.
DROP DATABASE IF EXISTS keyturn_empty_for_restore;
CREATE DATABASE keyturn_empty_for_restore OWNER :owner;

BEGIN;
ALTER DATABASE keyturn RENAME TO keyturn_old;
ALTER DATABASE keyturn_empty_for_restore RENAME TO keyturn;
REVOKE ALL ON DATABASE keyturn FROM PUBLIC;
GRANT CONNECT ON DATABASE keyturn TO keyturn;
COMMIT;
