-- One row, through which every replica knows what is wrong in the directory that one of them watches.
CREATE TABLE seedd_troubles (
    id       INTEGER PRIMARY KEY,
    written  BIGINT NOT NULL,
    troubles TEXT NOT NULL
);
