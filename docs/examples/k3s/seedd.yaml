# A k3s cluster of three servers and five workers, with static addresses. Add your ssh_keys under defaults first.
#
#   (umask 077; echo "token: $(openssl rand -hex 32)" > secret.yaml)
#   seedd up seedd.yaml --var-file secret.yaml
#   seedd down --stack k3s --yes
#
# Keep the secret's file: with another token, every VM is drifted. For a sixth worker, raise count and run up, which
# touches no other VM. Upgrade k3s in place.
stack: k3s

defaults:
  template: debian-12
  nodes: [pve1, pve2, pve3] # each group is spread over these
  user_data_file: user-data.yaml.tmpl
  wait: cloud-init
  # Never replace: a new server-1 would found a second cluster, and k3s refuses a new node under an old one's name.
  on_change: refuse

vms:
  - name: server # on .11 to .13
    count: 3
    cores: 2
    memory: 4G
    disk: 30G
    vars: {role: server}
    nics: [{bridge: vmbr0, address: 192.0.2.11/24, gateway: 192.0.2.1, dns: [192.0.2.1]}]

  - name: worker # on .21 to .25
    count: 5
    after: [server]
    cores: 4
    memory: 16G
    disk: 100G
    vars: {role: agent}
    nics: [{bridge: vmbr0, address: 192.0.2.21/24, gateway: 192.0.2.1, dns: [192.0.2.1]}]
