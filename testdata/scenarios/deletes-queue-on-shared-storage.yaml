# Deletes queue on the shared storage's lock and retry once a second, while uploads take no lock. A delete that
# nobody waits for can therefore land after the upload that was meant to follow it: "failed to read file".
version: "8.4"
latency:
  upload: 2400ms
  jitter: 0.1
  free: 300ms
