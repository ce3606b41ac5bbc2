vms: [{name: web, templat: debian-12}]
