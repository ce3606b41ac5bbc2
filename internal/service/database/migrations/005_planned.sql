-- The VMs that an open job's first plan was to destroy, with spaces. NULL until it has one.
ALTER TABLE seedd_jobs ADD COLUMN doomed TEXT;
