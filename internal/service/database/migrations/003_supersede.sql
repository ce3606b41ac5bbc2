ALTER TABLE seedd_jobs ADD COLUMN vms TEXT NOT NULL DEFAULT '';    -- the names in an open up's manifest, with spaces
ALTER TABLE seedd_jobs ADD COLUMN reason TEXT NOT NULL DEFAULT ''; -- why it is cancelled, unless a user did that
