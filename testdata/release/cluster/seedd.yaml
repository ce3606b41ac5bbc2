# Each of these VMs gets other seed files today.
stack: shop
vars: {odd: "a\u0092b"}
defaults: {template: debian-12, on_change: replace}
vms:
  - {name: four, count: 2, nics: [{address: 192.0.2.10/24, gateway: 192.0.2.1, dns: 192.0.2.53}]}
  - {name: six, nics: [{address: "2001:db8::10/64", gateway6: "2001:db8::1"}], on_change: reseed}
  - {name: far, nics: [{address: 203.0.113.10/32, gateway: 198.51.100.1}], on_change: refuse}
  - {name: keys, ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB0um7KCx5JD0Cr9gEYBcFantnEB1O3w1HTGFOUHSt43}
  - {name: own, user: ops, ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB0um7KCx5JD0Cr9gEYBcFantnEB1O3w1HTGFOUHSt43, user_data: "#cloud-config\nruncmd: [date]\n"}
  - {name: flatcar, user_data: '{"ignition": {"version": "3.3.0"}}'}
  - {name: json, user_data: "## template: go\n#!/bin/sh\necho {{ toJson . }}\n"}
  - name: id
    nics: [{address: 192.0.2.20/24, gateway: 192.0.2.1}]
    meta_data: "## template: go\ninstance-id: {{ .InstanceID }}\n"
