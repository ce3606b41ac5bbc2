stack: shop
vars: {domain: example.org}
defaults: {template: debian-12}
vms:
  - name: web
    cores: 2
    memory: 2G
    disk: 8G
    tags: [front]
    description: The storefront
    ttl: 30d
    nics: [{bridge: vmbr0, address: 192.0.2.21/24, gateway: 192.0.2.1, dns: [192.0.2.1]}]
    user: ops
    vendor_data: |
      ## template: go
      #cloud-config
      fqdn: {{ printf "%s.%s" .Name .Vars.domain | quote }}
