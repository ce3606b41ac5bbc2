-- About how many bytes a job needs while it runs, or 0 if that is too little to matter.
ALTER TABLE seedd_jobs ADD COLUMN weight BIGINT NOT NULL DEFAULT 0;
CREATE INDEX seedd_jobs_heavy ON seedd_jobs (finished, seq) WHERE weight > 0;
