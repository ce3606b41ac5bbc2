-- A worker now draws a ticket when it claims a job. The first release's replicas must give one to a queued job
-- before they can run it, so the check lets them finish the jobs that they hold and begin no other.
UPDATE seedd_jobs SET ticket = NULL WHERE state <> 'running';
ALTER TABLE seedd_jobs ADD CONSTRAINT upgrade_this_replica CHECK (ticket IS NULL OR state = 'running');
