# Three web servers and their database. Try it: seedd up --sim web.yaml
stack: shop
vars: {domain: example.org}

defaults:
  template: debian-12
  user_data_file: web-user-data.yaml.tmpl
  memory: 2G

vms:
  - name: db
    cores: 4
    memory: 8G
    disk: 100G
    nics: [{bridge: vmbr0, address: 192.0.2.10/24, gateway: 192.0.2.1, dns: [192.0.2.1]}]

  - name: web # web-1, web-2 and web-3, on .21, .22 and .23
    count: 3
    after: [db]
    tags: [web]
    nics: [{bridge: vmbr0, address: 192.0.2.21/24, gateway: 192.0.2.1, dns: [192.0.2.1]}]
