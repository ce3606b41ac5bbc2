-- Times are Unix milliseconds, and 0 means never.

CREATE TABLE seedd_jobs (
    seq         {serial},
    id          TEXT NOT NULL UNIQUE,
    kind        TEXT NOT NULL,
    stack       TEXT NOT NULL,
    state       TEXT NOT NULL,
    origin      TEXT NOT NULL,
    request_id  TEXT NOT NULL,
    repeat_key  TEXT UNIQUE,               -- digest of the origin and its idempotency key
    fingerprint TEXT,                      -- digest of what was asked under that key
    created     BIGINT NOT NULL,
    started     BIGINT NOT NULL DEFAULT 0,
    finished    BIGINT NOT NULL DEFAULT 0,
    attempts    INTEGER NOT NULL DEFAULT 0,
    cancelling  BOOLEAN NOT NULL DEFAULT FALSE,
    ticket      BIGINT UNIQUE,             -- the River job that may run it; only a stack's oldest open job has one
    lease       BIGINT NOT NULL DEFAULT 0, -- until when the ticket's holder counts as alive
    report      TEXT
);
CREATE INDEX seedd_jobs_by_stack ON seedd_jobs (stack, finished, seq);
CREATE INDEX seedd_jobs_by_end ON seedd_jobs (finished);

-- The only table that holds secrets. A row goes when its job ends.
CREATE TABLE seedd_payloads (
    job     TEXT PRIMARY KEY REFERENCES seedd_jobs (id) ON DELETE CASCADE,
    payload {bytes} NOT NULL
);

CREATE TABLE seedd_events (
    job    TEXT NOT NULL REFERENCES seedd_jobs (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    event  TEXT NOT NULL,
    PRIMARY KEY (job, number)
);

-- The stacks that the service has applied, and when to look for their expired VMs.
CREATE TABLE seedd_expiries (
    stack    TEXT PRIMARY KEY,
    due      BIGINT NOT NULL,
    revision BIGINT NOT NULL
);

-- What the watched directory last applied under each name.
CREATE TABLE seedd_dropins (
    name   TEXT PRIMARY KEY,
    record TEXT NOT NULL
);
