# A dozen CI runners, each with a token of its own, that expire after eight hours.
#
#   cp tokens.example.yaml tokens.yaml      # then put real tokens in
#   seedd up seedd.yaml --var-file tokens.yaml --var url=https://gitlab.example.org
#   seedd gc --stack ci --yes               # from a timer: removes the expired ones, which the next up makes anew
#   seedd down seedd.yaml --yes
#
# To give a runner a new token, edit it and run up --yes. Only that runner is replaced.
stack: ci
vars: {url: "https://gitlab.example.org"}

vms:
  - name: runner
    count: 12
    template: debian-12
    cores: 4
    memory: 8G
    disk: 40G
    user_data_file: user-data.yaml.tmpl
    ttl: 8h
    wait: agent
    on_change: replace # a new token means a new machine
