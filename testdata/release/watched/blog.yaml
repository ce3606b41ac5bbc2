vms:
  - name: web
    template: debian-12
    user_data_file: web.yaml
