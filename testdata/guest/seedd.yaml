# The VMs that the real-guest test boots.
stack: guest
vars:
  key: &key ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops@example.org
  note: "007: café # 22:22 'yes'"
defaults:
  template: debian-12
vms:
  # Its own user-data and vendor-data, on the slot that seedd picks, with two NICs.
  - name: own
    user_data_file: user-data.tmpl
    vendor_data: |
      #!/bin/sh
      printf vendor >/etc/seed-test/vendor
    nics:
      - address: [192.0.2.21/24, "2001:db8::21/64"]
        gateway: 192.0.2.1
      - bridge: vmbr0
        mac: 52:54:00:12:34:56 # a number in YAML 1.1, unless seedd quotes it
        address: 198.51.100.21/24
  # Nothing but the built-in templates, on IDE.
  - name: "007"
    seed_slot: ide2
    user: ops
    ssh_keys: [*key]
    nics:
      - address: 192.0.2.22/24
        gateway: 192.0.2.1
