"""Takes one VM through its life with proxmoxer. Arguments: host:port, token, CA file, ISO file."""

import hashlib
import os
import sys
import time

from proxmoxer import ProxmoxAPI, ResourceException

host, token, ca_file, iso_file = sys.argv[1:]
token_id, secret = token.split("=")
user, token_name = token_id.split("!")
api = ProxmoxAPI(host, user=user, token_name=token_name, token_value=secret, verify_ssl=ca_file)


def finish(upid):
    task = api.nodes(upid.split(":")[1]).tasks(upid)
    while (status := task.status.get())["status"] == "running":
        time.sleep(0.05)
    assert status["exitstatus"] == "OK", status


with open(iso_file, "rb") as iso:
    checksum = {"checksum-algorithm": "sha256", "checksum": hashlib.sha256(iso.read()).hexdigest()}
    iso.seek(0)
    finish(api.nodes("pve2").storage("local").upload.post(content="iso", **checksum, filename=iso))

vmid = api.cluster.nextid.get()
finish(api.nodes("pve1").qemu(9000).clone.post(newid=vmid, name="proxmoxer", target="pve2"))
vm = api.nodes("pve2").qemu(vmid)
finish(vm.config.post(ide2=f"local:iso/{os.path.basename(iso_file)},media=cdrom"))
finish(vm.status.start.post())
assert vm.status.current.get()["status"] == "running"

try:
    vm.delete()
    sys.exit("a running VM was destroyed")
except ResourceException as error:
    assert "is running - destroy failed" in str(error), error

finish(vm.status.stop.post())
finish(vm.delete(purge=1))
