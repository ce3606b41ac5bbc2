-- What a stack will use once a job is done. It counts against a token's limits until the cluster shows it.
CREATE TABLE seedd_reservations (
    seq   {serial},
    job   TEXT NOT NULL,
    stack TEXT NOT NULL,
    made  BIGINT NOT NULL,
    sums  TEXT NOT NULL
);
