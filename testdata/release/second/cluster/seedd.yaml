stack: shop
defaults:
  user: ops
  ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB0um7KCx5JD0Cr9gEYBcFantnEB1O3w1HTGFOUHSt43
vms:
  - {name: auto, template: debian-12, nics: [{address: auto, range: 192.0.2.100-192.0.2.199/24, gateway: 192.0.2.1}]}
  - {name: db, template: debian-12, disks: [{name: data, size: 1G, keep: true}]}
  - {name: gone, template: debian-12, disks: [{name: data, size: 1G, keep: true}]}
  - {name: imaged, image: debian-13}
  - {name: legacy, template: debian-12}
  - name: web
    template: debian-12
    on_change: replace
    domain: example.org
    user_data_parts: [{text: "#!/bin/sh\necho hello\n"}]
    ttl: 9999d
    tags: [front]
    description: The shop's front
