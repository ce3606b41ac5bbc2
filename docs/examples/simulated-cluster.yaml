# For --scenario: the default simulated cluster, with a pool, a Windows template, and guests in which systemctl succeeds.
pools: [{name: seedd}]
templates:
  - id: 9000
    name: debian-12
    config: {ostype: l26, agent: "1", scsihw: virtio-scsi-single, scsi0: "ceph:4", net0: "virtio,bridge=vmbr0"}
  - id: 9100
    name: windows-2022
    config: {ostype: win11, agent: "1", scsihw: virtio-scsi-single, scsi0: "ceph:60", net0: "virtio,bridge=vmbr0"}
guests:
  - {name: accounts, addresses: [192.0.2.32/24], cloud_init: {missing: true}}
  - {programs: {systemctl: 0s}}
