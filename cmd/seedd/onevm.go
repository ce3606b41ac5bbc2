package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"seedd/internal/manifest"
	"seedd/internal/manifest/textfile"
)

// vmFlag is a flag that sets a manifest key of the one VM.
type vmFlag struct {
	name, key, usage string
	isList           bool // takes commas too
}

func vmFlags() []vmFlag {
	return []vmFlag{
		{name: "name", usage: "one VM's `NAME`, in place of a manifest; also its stack unless --stack is given"},
		{name: "template", usage: "the Proxmox template to clone, by `NAME` or VMID"},
		{name: "image", usage: "in place of a template, an `IMAGE`: a name that seedd image ls shows, a URL or a file"},
		{name: "image-checksum", key: "image_checksum",
			usage: "the image's `CHECKSUM`, as sha256:HEX or sha512:HEX; a URL needs it"},
		{name: "image-storage", key: "image_storage", usage: "the `STORAGE` that the image's file passes through"},
		{name: "user-data", key: "user_data_file", usage: "user-data `FILE`, or - for standard input"},
		{name: "network-config", key: "network_config_file", usage: "network-config `FILE`"},
		{name: "meta-data", key: "meta_data_file", usage: "meta-data `FILE`"},
		{name: "vendor-data", key: "vendor_data_file", usage: "vendor-data `FILE`"},
		{name: "user", usage: "the `NAME` of the guest's default user"},
		{name: "ssh-key", key: "ssh_keys", usage: "a public `KEY` for that user, or a file of them (repeatable)"},
		{name: "domain", usage: "the guest's `DOMAIN`, which follows its name in its FQDN"},
		{name: "node", key: "nodes", isList: true, usage: "the `NODE` to create it on, or several to choose from"},
		{name: "vmid", usage: "a fixed `VMID`"},
		{name: "storage", usage: "the `STORAGE` for a full clone's disks, or for an image's template"},
		{name: "seed-storage", key: "seed_storage", usage: "the ISO `STORAGE` for the seed"},
		{name: "pool", usage: "the resource `POOL` to join"},
		{name: "cores", usage: "`N` CPU cores"},
		{name: "memory", usage: "memory `SIZE`, such as 8G"},
		{name: "disk", usage: "the boot disk's `SIZE`, such as 100G"},
		{name: "tag", key: "tags", isList: true, usage: "a `TAG` to add (repeatable)"},
		{name: "bridge", usage: "the first NIC's `BRIDGE`"},
		{name: "vlan", usage: "the first NIC's `VLAN` tag"},
		{name: "address", isList: true, usage: "the first NIC's `ADDRESS` in CIDR form, or dhcp (repeatable)"},
		{name: "gateway", usage: "the IPv4 gateway's `ADDRESS`"},
		{name: "dns", isList: true, usage: "a name server's `ADDRESS` (repeatable)"},
		{name: "wait", usage: "the `STAGE` to wait for: none, agent, address or cloud-init"},
		{name: "on-change", key: "on_change",
			usage: "the `ACTION` when the seed or the template differs: refuse, reseed or replace"},
		{name: "ttl", usage: "the `DURATION` after which gc removes it, such as 90m or 7d"},
	}
}

// renderFlags say how a manifest's seed files are made and checked.
func renderFlags() []string { return []string{"var", "var-file", "strict", "no-lint"} }

// tolerateAllBut lets up's command line work for a command that needs only these of a VM's flags.
func tolerateAllBut(cmd *cobra.Command, needed ...string) {
	tolerate(cmd, renderFlags()...)
	for _, flag := range vmFlags() {
		if !slices.Contains(needed, flag.name) {
			tolerate(cmd, flag.name)
		}
	}
}

// vmFlagInUse returns the first flag that was given to describe one VM, or "".
func (in *input) vmFlagInUse() string {
	for _, flag := range vmFlags() {
		if len(*in.oneVM[flag.name]) > 0 {
			return flag.name
		}
	}
	return ""
}

// settings returns the one VM's values by manifest key.
func (in *input) settings() (map[string][]string, error) {
	if len(*in.oneVM["name"]) == 0 {
		return nil, inputError("no manifest was given",
			"name a manifest, or - for standard input, or describe one VM with --name")
	}
	settings := map[string][]string{}
	for _, flag := range vmFlags() {
		values := *in.oneVM[flag.name]
		if len(values) > 1 && !flag.isList && flag.name != "ssh-key" {
			return nil, inputError(fmt.Sprintf("--%s was given %d times", flag.name, len(values)),
				"give it once; several VMs need a manifest")
		}
		if len(values) > 0 {
			settings[cmp.Or(flag.key, flag.name)] = values
		}
	}
	if name := settings["name"][0]; !manifest.ValidName(name) {
		return nil, inputError(fmt.Sprintf("%q cannot be a VM's name", name), manifest.NameHint(name))
	}
	return settings, readKeyFiles(settings["ssh_keys"])
}

// readKeyFiles replaces each file's name with its keys.
func readKeyFiles(keys []string) error {
	for i, key := range keys {
		raw, err := readLimited(key)
		if err != nil && strings.Contains(key, " ") {
			continue // the key itself
		}
		if err == nil {
			raw, err = textfile.Decode(raw)
		}
		if err != nil {
			return unreadable("the key file", key, err)
		}
		keys[i] = string(raw)
	}
	return nil
}
