# Long-lived VMs, one of them Windows, that are never replaced or removed by accident. Add your ssh_keys first.
#
#   seedd up seedd.yaml
#   seedd plan seedd.yaml --exit-code       # from a timer: any status but 0 means that they differ
#
# The template windows-2022 must be generalised with Sysprep, and have the QEMU guest agent and cloudbase-init, with
# cloudbaseinit.metadata.services.nocloudservice.NoCloudConfigDriveService among its metadata_services.
# No Windows guest has been booted on seedd's seeds.
stack: office

defaults:
  clone: full # no tie to the template, which can then be rebuilt or deleted
  on_change: refuse # the default: a changed seed or template is reported, and the VM left alone
  protect: true
  config: {onboot: true}

vms:
  - name: files
    template: debian-12
    vmid: 201
    memory: 4G
    disk: 500G
    user: ops
    nics: [{bridge: vmbr0, address: 192.0.2.31/24, gateway: 192.0.2.1, dns: [192.0.2.1]}]

  - name: accounts
    template: windows-2022
    vmid: 202
    cores: 4
    memory: 16G
    disk: 120G
    seed_slot: sata0 # needs no VirtIO driver
    user_data_file: accounts.ps1
    wait: address # Windows has no cloud-init to ask
    nics: [{bridge: vmbr0, address: 192.0.2.32/24, gateway: 192.0.2.1, dns: [192.0.2.1]}]
