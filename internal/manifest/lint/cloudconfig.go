package lint

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

func (c *checker) cloudConfig(text []byte) {
	root := c.load(text)
	if root == nil || !c.want(mapping, "a cloud-config", root, "the guest ignores all of it") {
		return
	}
	c.rules.cloudConfig(c, "cloud-config", root)
	// Beside an fqdn, cloud-init turns the hostname into text itself.
	if child(root, "fqdn") == nil {
		c.apply(hostname, "hostname", child(root, "hostname"))
	} else {
		c.apply(asWritten(diag.Error), "hostname", child(root, "hostname"))
	}
	c.numberLike("", root)
	c.replacedLists(root)
}

// cloudConfigRule knows every top-level key, and looks inside the modules that most files use.
func cloudConfigRule() rule {
	return mapOf(warnOfUnknown, keys{
		"bootcmd runcmd": listOf(byShape(must(str), listOf(asWritten(diag.Warning)), must(str))),
		"write_files":    listOf(fileRule()),
		"packages": byShape(nil, listOf(byShape(must(str), listOf(asWritten(diag.Warning)), nil)),
			must(list)),
		"users":               byShape(should(str), listOf(byShape(must(str), nil, userRule())), usersAsMap),
		"user":                byShape(should(str), should(str|mapping), userRule()),
		"ssh_authorized_keys": listOf(authorizedKeys),
		"password":            asWritten(diag.Error),
		"chpasswd":            passwordsRule(),
		"mounts":              listOf(all(should(list), byShape(nil, listOf(asWritten(diag.Warning)), nil))),
		"power_state": all(needs("mode"), mapOf(warnOfUnknown, keys{
			"mode": oneOf(diag.Error, "poweroff reboot halt"), "delay message timeout condition": nil,
		})),
		"network": belongsIn(NetworkConfig),

		"fqdn timezone final_message": asWritten(diag.Warning),

		"allow_public_ssh_keys apt_reboot_if_required apt_update apt_upgrade create_hostname_file " +
			"disable_ec2_metadata " +
			"disable_root manage_resolv_conf manual_cache_clean no_ssh_fingerprints package_reboot_if_required " +
			"package_update package_upgrade prefer_fqdn_over_hostname preserve_hostname ssh_deletekeys " +
			"ssh_quiet_keygen": flag,

		"cloud_config_modules cloud_final_modules cloud_init_modules datasource_list " +
			"fs_setup mount_default_fields": should(list),

		"ansible apk_repos apt autoinstall ca-certs ca_certs chef datasource device_aliases disk_setup drivers fan " +
			"growpart grub-dpkg grub_dpkg keyboard landscape lxd mcollective ntp output phone_home " +
			"puppet random_seed reporting resolv_conf rh_subscription rpi salt_minion " +
			"snap spacewalk ssh ssh_keys ssh_publish_hostkeys swap " +
			"system_info ubuntu_advantage ubuntu_pro updates vendor_data wireguard yum_repos zypper": should(mapping),

		"apt_pipelining authkey_hash byobu_by_default disable_root_opts groups hostname launch-index locale " +
			"locale_configfile manage_etc_hosts merge_how merge_type migrate resize_rootfs rsyslog " +
			"ssh_fp_console_blacklist ssh_genkeytypes ssh_import_id ssh_key_console_blacklist ssh_pwauth " +
			"version yum_repo_dir": nil,

		// Older spellings that still work.
		"apt_ftp_proxy apt_http_proxy apt_https_proxy apt_mirror apt_preserve_sources_list apt_proxy apt_sources": nil,
		// Read by cloudbase-init and by VyOS.
		"set_hostname set_timezone vyos_config_commands": nil,
	})
}

func fileRule() rule {
	return all(needs("path"), encodedContent, mapOf(warnOfUnknown, keys{
		"path content owner": must(str),
		"permissions":        permissions,
		"encoding": oneOf(diag.Warning,
			"b64 base64 gz gzip gz+b64 gz+base64 gzip+b64 gzip+base64 text/plain"),
		"append defer": flag,
		"source":       must(mapping),
	}))
}

func userRule() rule {
	table := keys{
		"name":                must(str),
		"ssh_authorized_keys": byShape(authorizedKeys, listOf(authorizedKeys), nil),

		"plain_text_passwd hashed_passwd":                                    asWritten(diag.Error),
		"expiredate gecos homedir inactive passwd primary_group shell":       should(str),
		"create_groups lock_passwd no_create_home no_log_init no_user_group": strictFlag,

		"doas groups selinux_user snapuser ssh_import_id ssh_redirect_user sudo system uid": nil,
	}
	// Inside a user, cloud-init takes hyphens for underscores.
	both := keys{}
	for names, r := range table {
		both[names+" "+strings.ReplaceAll(names, "_", "-")] = r
	}
	return mapOf(warnOfUnknown, both)
}

func passwordsRule() rule {
	return mapOf(warnOfUnknown, keys{
		"expire": flag,
		"list":   byShape(nil, listOf(must(str)), must(str)),
		"users": listOf(all(needs("name"), mapOf(warnOfUnknown, keys{
			"name password": must(str),
			"type":          oneOf(diag.Error, "text hash RANDOM"),
		}))),
	})
}

// usersAsMap tells the old form, with a key for each user, from a list that lost its dash.
func usersAsMap(c *checker, name string, node *yaml.Node) {
	if typeOf(child(node, "name")) == str {
		c.want(list, name, node, "the guest does not create this user")
	}
}

func hostname(c *checker, name string, node *yaml.Node) {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789.-"
	if c.want(str, name, node, "the guest fails to set its name") &&
		strings.Trim(strings.ToLower(node.Value), allowed) != "" {
		c.warn(at(node),
			name+" holds characters that a host name cannot have, so the guest may drop them or keep its old name",
			"use letters, digits, hyphens and dots")
	}
}

// permissions catches a mode that was meant as octal and is read as decimal. Programs do write 420 for 0644.
func permissions(c *checker, name string, node *yaml.Node) {
	c.judged[node] = true
	octal, notOctal := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(node.Value), "0o"), 8, 12)
	decimal, notDecimal := strconv.ParseUint(node.Value, 10, 32)
	misread := fmt.Sprintf("YAML reads %s as a decimal number, so the file gets mode %04o", name, decimal)
	switch {
	case typeOf(node) != integer:
		if notOctal != nil {
			c.warn(at(node), name+" is not an octal mode, so the file gets mode 0644", `write it like "0600"`)
		}
	case notDecimal != nil || node.Value[0] == '0':
	case notOctal != nil || !isUsualMode(octal):
		if !isUsualMode(decimal) {
			c.warn(at(node), misread, `write it like "0644"`)
		}
	default:
		severity := diag.Error
		if isUsualMode(decimal) {
			severity = diag.Warning
		}
		c.add(severity, at(node), misread, fmt.Sprintf(`write "%04o", with the quotes`, octal))
	}
}

// isUsualMode reports whether the owner can read, the group can do no more and the others no more than the group,
// and nobody can write without reading.
func isUsualMode(mode uint64) bool {
	owner, group, others := mode>>6&7, mode>>3&7, mode&7
	return mode <= 0o7777 && owner&4 != 0 && group&^owner == 0 && others&^group == 0 && group&6 != 2 && others&6 != 2
}

func encodedContent(c *checker, _ string, file *yaml.Node) {
	encoding, content := child(file, "encoding"), child(file, "content")
	if typeOf(encoding) != str || typeOf(content) != str || !strings.HasSuffix(encoding.Value, "64") {
		return
	}
	if _, err := io.Copy(io.Discard, base64Reader([]byte(content.Value))); err != nil {
		c.warn(at(content), "content is not the base64 that encoding promises, so the guest writes garbage or fails",
			"encode the content, or remove encoding")
	}
}

// replacedLists warns of a list that takes the place of an earlier part's.
func (c *checker) replacedLists(root *yaml.Node) {
	merges := c.frame.merges || child(root, "merge_how") != nil || child(root, "merge_type") != nil
	var given []string
	for pair := range slices.Chunk(root.Content, 2) {
		if key := pair[0]; pair[1].Kind == yaml.SequenceNode {
			given = append(given, key.Value)
			if c.lists[key.Value] && !merges {
				c.warn(at(key), keyName(key.Value)+" replaces the list of an earlier part, which the guest drops",
					`join the lists, or add merge_how: "list(append)+dict(no_replace,recurse_list)" to this part`)
			}
		}
	}
	if c.lists == nil {
		c.lists = map[string]bool{}
	}
	for _, key := range given {
		c.lists[key] = true
	}
}
