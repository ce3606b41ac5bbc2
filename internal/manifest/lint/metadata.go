package lint

import (
	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

func (c *checker) metaData(text []byte) {
	root := c.load(text)
	if root == nil || !c.want(mapping, "meta-data", root, "the guest ignores all of it") || c.goReader {
		return
	}
	c.rules.metaData(c, "meta-data", root)
	if typeOf(child(root, "instance-id")) == null {
		c.warn(at(root), `meta-data has no instance-id, so every such seed has the id "nocloud", `+
			`and a guest that has seen one skips its first-boot steps`,
			"add instance-id, or give no meta-data and let seedd write it")
	}
	if name := child(root, "local-hostname"); name != nil && typeOf(name) == null {
		c.warn(at(name), "local-hostname has no value, so the guest takes no name from it", "give it one, or remove it")
	}
	if name := child(root, "hostname"); name != nil && child(root, "local-hostname") == nil {
		c.warn(at(name), "cloud-init takes the name from local-hostname and not from hostname",
			`write "local-hostname"`)
	}
}

func metaDataRule() rule {
	return mapOf(warnOfTypos, keys{
		"instance-id":    asWritten(diag.Warning),
		"local-hostname": hostname,
		"public-keys":    byShape(authorizedKeys, listOf(authorizedKeys), nil),
		"dsmode":         dataSourceMode,

		"admin-password admin-username hostname instance-type network-interfaces provider-id seedfrom": nil,

		"bootcmd packages runcmd ssh_authorized_keys users write_files": belongsIn(UserData),
		"ethernets network": belongsIn(NetworkConfig),
	})
}

func dataSourceMode(c *checker, _ string, node *yaml.Node) {
	if node.Value == "disabled" {
		c.warn(at(node), "with this dsmode, cloud-init uses nothing from the seed", "remove it")
	}
}
