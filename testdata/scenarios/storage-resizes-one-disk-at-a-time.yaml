# This storage grows one disk in about three seconds, and one at a time. Parallel resizes run into qemu-img's limit
# of ten seconds, and calls that wait for those VMs' locks end in "can't lock file ... got timeout".
latency:
  resize: 4s
storages:
  - {name: local, type: dir, content: [iso, vztmpl, backup]}
  - {name: nfs, type: nfs, content: [iso, images], serial_resize: true}
templates:
  - id: 9000
    name: debian-12
    config:
      agent: "1"
      boot: order=scsi0
      cores: "1"
      memory: "1024"
      ostype: l26
      scsihw: virtio-scsi-single
      scsi0: nfs:4
      ide2: nfs:cloudinit
      net0: virtio,bridge=vmbr0
