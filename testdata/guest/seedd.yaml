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
  # Parts in a MIME message, and a gateway outside the subnet.
  - name: parts
    user: ops
    ssh_keys: [*key]
    domain: example.org
    user_data_parts:
      - text: |
          #cloud-config
          write_files: [{path: /etc/seed-test/order, content: "base ", permissions: "0640"}]
      - text: |
          ## template: jinja
          #cloud-config
          write_files: [{path: /etc/seed-test/order, content: "{{ v1.distro }} ", permissions: "0640", append: true}]
      - text: |
          #!/bin/sh
          hostname --fqdn >>/etc/seed-test/order
    nics:
      - address: 203.0.113.23/32
        gateway: 192.0.2.1
