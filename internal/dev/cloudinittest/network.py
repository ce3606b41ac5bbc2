# Gives each network-config to each of cloud-init's renderers, and what the netplan renderer writes to netplan.
import json, logging, os, shutil, subprocess, sys

import yaml
from cloudinit import net, util
from cloudinit.distros import rhel
from cloudinit.net import network_state, renderers

logging.disable()
# The guest's NICs, under the names that Debian gives them on Proxmox.
NICS = {"52:54:00:12:34:56": "ens18", "52:54:00:12:34:57": "ens19"}
net.get_interfaces_by_mac = network_state.get_interfaces_by_mac = lambda *_, **__: NICS
# These only cost time, or need the guest's users.
network_state.NetworkStateInterpreter.dump_network_state = lambda _: ""
util.chownbyname = lambda *_: None
ROOT = "/tmp/guest"
SETTINGS = {"netplan": {"features": []}, "sysconfig": rhel.Distro.renderer_configs["sysconfig"]}


def render(name, config):
    shutil.rmtree(ROOT, ignore_errors=True)
    os.mkdir(ROOT)
    renderer = renderers.NAME_TO_RENDERER[name].Renderer(SETTINGS.get(name))
    config = config.get("network", config)
    renamed = {mac: new_name for mac, new_name, *_ in net.extract_physdevs(config)}
    network_state.find_interface_name_from_mac = {**NICS, **renamed}.get
    state = network_state.parse_net_config_data(config, skip_broken=False, renderer=renderer)
    renderer.render_network_state(state, target=ROOT)
    if name == "netplan":
        run = subprocess.run([os.environ["NETPLAN_GENERATE"], "--root-dir", ROOT], capture_output=True, text=True)
        if run.returncode:
            raise ValueError(run.stderr.partition("by others.")[2] or run.stderr)  # after a word on permissions
        shutil.rmtree(ROOT + "/etc")
    paths = sorted(os.path.join(folder, file) for folder, _, files in os.walk(ROOT) for file in files)
    return "".join(open(path).read() for path in paths if not os.path.islink(path))


def results(text):
    found = {}
    for name in "netplan", "eni", "networkd", "sysconfig", "network-manager":
        try:
            found[name] = {"Files": render(name, yaml.load(text, yaml.CSafeLoader))}
        except Exception as error:
            found[name] = {"Error": repr(error)}
    return found


json.dump([results(text) for text in json.load(sys.stdin)], sys.stdout)
