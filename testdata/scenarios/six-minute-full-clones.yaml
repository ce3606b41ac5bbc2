# A full clone copies for six minutes, and its VM is locked meanwhile. Allocating its two drives holds the shared
# storage's lock for eight seconds, and others wait for that lock for only ten.
profile: slow
latency:
  full_clone: 6m
  linked_clone: 9s
  clone_lock: 8s
