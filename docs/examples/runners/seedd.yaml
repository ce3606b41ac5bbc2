# A dozen CI runners, each with a token of its own, that expire after eight hours.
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
