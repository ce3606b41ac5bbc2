package lint

import (
	"maps"

	"seedd/internal/report/diag"
)

// This file says what each of cloud-init's modules takes, from 22.4 to 26.2. A wrong type is an error only where the
// module is known to break on it.

// The common kinds of value.
var (
	text   = should(str)
	texts  = each(text)
	whole  = should(integer)
	toggle = should(boolean)
	anyMap = should(mapping)
	words  = byShape(text, texts, text) // a command, as one line or as its arguments
)

// cloudConfigRule knows every top-level key.
func cloudConfigRule() (rule, keys) {
	table := keys{"network": belongsIn(NetworkConfig)}
	for _, group := range []keys{
		bootKeys(), accountKeys(), packageKeys(), vendorPackageKeys(),
		diskKeys(), serviceKeys(), agentKeys(), ownKeys(),
	} {
		maps.Copy(table, group.byKey())
	}
	return mapOf(warnOfUnknown, table), table
}

func bootKeys() keys {
	return keys{
		"bootcmd runcmd": listOf(byShape(must(str), listOf(asWritten(diag.Warning)), must(str))),
		"write_files":    listOf(fileRule()),
		"power_state": all(needs("mode"), mapOf(warnOfUnknown, keys{
			"mode":      oneOf(diag.Error, "poweroff reboot halt"),
			"delay":     powerDelay,
			"message":   text,
			"timeout":   whole,
			"condition": should(str | boolean | list),
		})),
		"hostname": nil, // see settings

		"fqdn timezone final_message locale_configfile": text,

		"create_hostname_file prefer_fqdn_over_hostname preserve_hostname": flag,

		"manage_etc_hosts": orToggle(choice("localhost template true false True False")),
		"locale":           should(str | boolean),
		"keyboard":         section(keys{"layout model variant options": text}, "layout"),
		"byobu_by_default": choice("enable disable user system enable-user enable-system disable-user disable-system"),
		"random_seed": section(keys{
			"file data":        text,
			"encoding":         choice("raw base64 b64 gzip gz"),
			"command":          texts,
			"command_required": toggle,
		}),
		"phone_home": section(keys{
			"url": text, "tries": whole,
			"post": byShape(choice("all"), each(choice(
				"instance_id hostname fqdn pub_key_dsa pub_key_rsa pub_key_ecdsa pub_key_ed25519")), should(list)),
		}, "url"),
	}
}

func accountKeys() keys {
	group := byShape(text, should(str|mapping), named(words))
	return keys{
		"users":  byShape(text, listOf(byShape(must(str), texts, userRule())), usersAsMap),
		"user":   byShape(text, should(str|mapping), userRule()),
		"groups": byShape(text, each(group), group),

		"password":   asWritten(diag.Error),
		"chpasswd":   passwordsRule(),
		"ssh_pwauth": orToggle(choice("unchanged true false True False yes no on off 1 0")),

		"ssh_authorized_keys": listOf(authorizedKeys),
		"ssh_genkeytypes":     each(choice("dsa ecdsa ed25519 rsa")),
		"ssh_keys": section(keys{
			"dsa_private dsa_public dsa_certificate ecdsa_private ecdsa_public ecdsa_certificate": text,
			"rsa_private rsa_public rsa_certificate":                                              text,
			"ed25519_private ed25519_public ed25519_certificate":                                  text,
		}),
		"ssh":                  section(keys{"emit_keys_to_console": toggle}, "emit_keys_to_console"),
		"ssh_publish_hostkeys": section(keys{"enabled": toggle, "blacklist": texts}),

		"ssh_import_id ssh_fp_console_blacklist ssh_key_console_blacklist": texts,

		"authkey_hash disable_root_opts": text,

		"allow_public_ssh_keys disable_root no_ssh_fingerprints ssh_deletekeys ssh_quiet_keygen": flag,
	}
}

func packageKeys() keys {
	one := byShape(packageName, all(sized(2, 2), listOf(asWritten(diag.Warning))), text)
	mirrors := each(section(keys{
		"arches search": texts, "uri keyid key keyserver": text, "search_dns": toggle,
	}, "arches"))
	return keys{
		"packages": byShape(packageName, listOf(byShape(one, one, section(keys{"apt snap": each(one)}))), must(list)),

		"package_update package_upgrade package_reboot_if_required": flag,
		"apt_update apt_upgrade apt_reboot_if_required":             flag,

		"apt": section(keys{
			"preserve_sources_list generate_mirrorlists": toggle,

			"add_apt_repo_match sources_list conf proxy http_proxy https_proxy ftp_proxy": text,

			"disable_suites":     texts,
			"primary security":   mirrors,
			"debconf_selections": named(text),
			"sources": byShape(must(mapping), must(mapping),
				named(section(keys{"source keyid key keyserver filename": text, "append": toggle}))),
		}),
		"apt_pipelining": orToggle(orWhole(choice("none unchanged os"))),
		"apk_repos": section(keys{
			"preserve_repositories": toggle,
			"local_repo_base_url":   text,
			"alpine_repo": section(
				keys{"base_url version": text, "community_enabled testing_enabled": toggle},
				"version",
			),
		}),
		"yum_repo_dir": text,
		"yum_repos": named(all(wantsOneOf("baseurl", "metalink", "mirrorlist"), openSection(keys{
			"baseurl metalink mirrorlist name": text, "enabled": toggle,

			"cost exclude gpgcakey gpgcheck gpgkey module_hotfixes priority proxy repo_gpgcheck": should(scalar),
			"countme enabled_metadata skip_if_unavailable sslverify type username password":      should(scalar),
		}, should(scalar)))),
		"zypper": openSection(keys{
			"repos": each(all(wants("id", "baseurl"), openSection(keys{"id baseurl": text}, nil))), "config": anyMap,
		}, nil),
		"snap": section(keys{
			"assertions": byShape(texts, texts, named(text)), "commands": byShape(texts, each(words), named(words)),
		}),

		// Older spellings that still work.
		"apt_ftp_proxy apt_http_proxy apt_https_proxy apt_mirror apt_preserve_sources_list apt_proxy apt_sources": nil,
	}
}

// vendorPackageKeys are for one maker's systems.
func vendorPackageKeys() keys {
	return keys{
		"ubuntu_advantage ubuntu_pro": section(keys{
			"enable enable_beta": texts, "token": text,
			"features": section(keys{"disable_auto_attach": toggle}),
			"config": openSection(keys{
				"http_proxy https_proxy global_apt_http_proxy global_apt_https_proxy": text,
				"ua_apt_http_proxy ua_apt_https_proxy":                                text,
			}, nil),
		}),
		"drivers": section(
			keys{"nvidia": section(keys{"license-accepted": toggle, "version": text}, "license-accepted")},
		),
		"autoinstall": all(wants("version"), openSection(keys{"version": whole}, nil)),
		"rh_subscription": section(eitherSpelling(keys{
			"username password activation_key service_level release_version rhsm_baseurl server_hostname": text,

			"org": should(str | integer), "auto_attach": toggle, "add_pool enable_repo disable_repo": texts,
		})),
		"spacewalk": section(keys{"server proxy activation_key": text}),
		"grub_dpkg grub-dpkg": section(keys{
			"enabled": toggle, "grub-pc/install_devices grub-efi/install_devices": text,
			"grub-pc/install_devices_empty": should(str | boolean),
		}),
		"rpi": section(keys{
			"enable_usb_gadget enable_rpi_connect": toggle,
			"interfaces": section(keys{
				"spi i2c onewire": toggle, "serial": orToggle(section(keys{"console hardware": toggle})),
			}),
		}),
	}
}

func diskKeys() keys {
	size := orWhole(matches(`^(\d*\.?\d+[BKMGT]|auto)$`, "a size", "write it like 2G"))
	partition := byShape(whole, all(sized(2, 2), each(should(integer|str))), whole)
	return keys{
		"device_aliases": named(text),
		"disk_setup": named(section(keys{
			"table_type": choice("mbr gpt"), "overwrite": toggle,
			"layout": byShape(orToggle(choice("remove")), each(partition), should(boolean|list)),
		})),
		"fs_setup": each(section(keys{
			"label filesystem device replace_fs": text,
			"extra_opts cmd":                     words,
			"partition": orWhole(
				matches(`^(auto|any|none|None|\d+)$`, "a partition", "write its number, auto, any or none"),
			),
			"overwrite": toggle,
		})),
		"mounts":               listOf(all(should(list), byShape(nil, all(sized(1, 6), each(mountField)), nil))),
		"mount_default_fields": all(sized(6, 6), each(mountField)),
		"swap":                 section(keys{"filename": text, "size maxsize": size}),
		"growpart": section(keys{
			"mode": choice("auto growpart gpart off false False"), "devices": texts, "ignore_growroot_disabled": toggle,
		}),
		"resize_rootfs": orToggle(choice("noblock")),
	}
}

func serviceKeys() keys {

	return keys{
		"ntp": section(keys{
			"servers pools peers allow": listOf(text), "ntp_client": text, "enabled": toggle,
			"config": section(keys{"confpath check_exe service_name template": text, "packages": texts}),
		}),
		"ca_certs ca-certs":  section(keys{"remove_defaults remove-defaults": toggle, "trusted": texts}),
		"manage_resolv_conf": flag,
		"resolv_conf": section(
			keys{"nameservers searchdomains sortlist": should(list), "domain": text, "options": anyMap},
		),
		"rsyslog": byShape(anyMap, should(mapping), section(keys{
			"config_dir config_filename check_exe": text, "install_rsyslog": toggle, "packages": texts,

			"configs":                each(byShape(text, text, section(keys{"filename content": text}, "content"))),
			"remotes":                anyMap,
			"service_reload_command": byShape(choice("auto"), texts, texts),
		})),
		"fan": section(keys{"config config_path": text}, "config"),
		"wireguard": section(keys{
			"interfaces": each(section(keys{"name config_path content": text})), "readinessprobe": texts,
		}, "interfaces"),
		"lxd": section(keys{
			"preseed": text,
			"init": section(keys{
				"network_address storage_create_device storage_pool trust_password": text,

				"network_port storage_create_loop": whole, "storage_backend": choice("zfs dir lvm btrfs"),
			}),
			"bridge": section(keys{
				"name domain ipv4_address ipv4_dhcp_first ipv4_dhcp_last ipv6_address": text,

				"mtu ipv4_netmask ipv4_dhcp_leases ipv6_netmask": whole,

				"mode": choice("none existing new"), "ipv4_nat ipv6_nat": toggle,
			}, "mode"),
		}),
	}
}

// agentKeys are for configuration management.
func agentKeys() keys {
	const connects = "connection module_name module_path private_key scp_extra_args sftp_extra_args skip_tags sleep " +
		"tags vault_id vault_password_file inventory playbook_name"
	pull := all(wantsOneOf("playbook_name", "playbook_names"), section(keys{
		connects + " url checkout ssh_common_args timeout": text,
		"accept_host_key clean diff full verify_commit":    toggle, "playbook_names": texts,
	}, "url"))
	return keys{
		"ansible": section(keys{
			"install_method": choice("distro pip"), "run_user ansible_config package_name": text,
			"galaxy": section(keys{"actions": each(texts)}, "actions"),
			"pull":   oneOrMany(pull),
			"setup_controller": section(keys{
				"repositories": each(section(keys{"path source": text}, "path", "source")),
				"run_ansible": each(openSection(keys{
					connects + " args extra_vars playbook_dir become_password_file connection_password_file": text,

					"list_hosts syntax_check check diff": toggle, "timeout background poll forks": should(number),
				}, nil)),
			}),
		}),
		"chef": section(keys{
			"chef_license client_key config_path encrypted_data_bag_secret environment file_backup_path": text,
			"file_cache_path firstboot_path json_attribs log_level log_location node_name omnibus_url":   text,
			"omnibus_version pid_file server_url ssl_verify_mode validation_cert validation_key":         text,

			"validation_name": text, "exec force_install show_time": toggle, "directories run_list": texts,
			"omnibus_url_retries": whole, "initial_attributes": anyMap, "install_type": choice("packages gems omnibus"),
		}),
		"puppet": section(keys{
			"version collection aio_install_url conf_file ssl_dir csr_attributes_path package_name": text,

			"install cleanup exec start_service": toggle, "exec_args": texts, "install_type": choice("packages aio"),

			"conf":           section(keys{"main server agent user": anyMap, "ca_cert": text}),
			"csr_attributes": section(keys{"custom_attributes extension_requests": anyMap}),
		}),
		"salt_minion": section(keys{
			"pkg_name service_name config_dir public_key private_key pki_dir": text, "conf grains": anyMap,
		}),
		"mcollective": section(keys{"conf": openSection(keys{"public-cert private-cert": text}, should(scalar))}),
		"landscape": section(keys{"client": openSection(keys{
			"url ping_url data_path computer_title account_name registration_key http_proxy https_proxy": text,

			"log_level": choice("debug info warning error critical"),
			"tags":      matches(`^[\w-]+(,[\w-]+)*$`, "a row of tags", "join them with commas, without spaces"),
		}, nil)}, "client"),
	}
}

// ownKeys steer cloud-init itself.
func ownKeys() keys {
	target := byShape(text, texts, section(keys{"output error": text}))
	return keys{
		"cloud_config_modules cloud_final_modules cloud_init_modules": each(should(str | list)),

		"datasource_list":        texts,
		"datasource system_info": anyMap,
		"launch-index":           whole,
		"version":                nil,

		"disable_ec2_metadata manual_cache_clean migrate": flag,

		"merge_how merge_type": byShape(
			text,
			each(section(keys{"name": choice("list dict str"), "settings": texts})),
			text,
		),

		"output": section(keys{"all init config final": target}),
		"vendor_data": section(
			keys{"enabled": should(boolean | str), "prefix": should(str | list), "disabled_handlers": texts},
		),
		"updates": section(keys{
			"network": section(keys{"when": each(choice("boot boot-legacy boot-new-instance hotplug"))}, "when"),
		}),
		"reporting": named(all(webhookHasEndpoint, section(keys{
			"type": choice("log print webhook hyperv"), "level": choice("DEBUG INFO WARN ERROR FATAL"),

			"endpoint consumer_key consumer_secret token_key token_secret kvp_file_path": text,

			"timeout": should(number), "retries": whole, "event_types": texts,
		}, "type"))),

		// Read by cloudbase-init and by VyOS.
		"set_hostname set_timezone vyos_config_commands": nil,
	}
}
