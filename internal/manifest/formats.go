package manifest

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"seedd/internal/identity"
)

// format is a kind of name. None admits a character that could end a field of a mark, a URL or one of Proxmox's
// property strings.
type format struct{ what, pattern, hint string }

const labelHint = "lower-case letters, digits and inner hyphens"

var (
	stackFormat = format{"a DNS label", `^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$`, "use at most 40 " + labelHint}
	diskFormat  = format{"a short name", `^[a-z0-9](?:[a-z0-9-]{0,18}[a-z0-9])?$`, "use at most 20 " + labelHint}
	nameFormat  = format{"a DNS label", `^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$`, "use at most 63 " + labelHint}

	templateFormat = format{"a template's name or VMID", `^[A-Za-z0-9][A-Za-z0-9._-]*$`,
		"write it as Proxmox shows it, such as debian-12 or 9000"}
	nodeFormat    = format{"a node's name", `^[A-Za-z0-9][A-Za-z0-9-]*$`, "write several as a list: [pve1, pve2]"}
	storageFormat = format{"a storage's id", `^[A-Za-z][A-Za-z0-9._-]*$`, "write the id alone, such as local-lvm"}
	poolFormat    = format{"a pool's id", `^[A-Za-z0-9_-][A-Za-z0-9._-]*(?:/[A-Za-z0-9_-][A-Za-z0-9._-]*){0,2}$`,
		"use letters, digits, dots, hyphens and underscores"}
	slotFormat = format{"a slot for a CD drive", `^(?:ide[0-3]|sata[0-5]|scsi(?:[12]?[0-9]|30))$`,
		"use ide0 to ide3, sata0 to sata5, or scsi0 to scsi30"}
	bridgeFormat = format{"a bridge's name", `^[A-Za-z0-9._-]+$`,
		"write the name alone, such as vmbr0; vlan and mtu have keys of their own"}
	tagFormat = format{"a Proxmox tag", `^[A-Za-z0-9_][A-Za-z0-9_+.-]*$`,
		"use letters, digits and _ + . -, and write several as a list: [web, prod]"}
	domainFormat = format{"a domain", `^[A-Za-z0-9_][A-Za-z0-9_.-]*$`,
		"write several as a list: [example.org, example.net]"}
	guestDomainFormat = format{"a domain",
		`^[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?(?:\.[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?)*$`,
		"write it like example.org, with no dot at either end"}
	userFormat = format{"a user name", `^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`,
		"use letters, digits, dots, hyphens and underscores"}
	instanceFormat = format{"an instance id", `^[A-Za-z0-9][A-Za-z0-9_.:-]*$`,
		"use letters, digits, dots, colons, hyphens and underscores"}
	optionFormat = format{"the name of a Proxmox option", `^[a-z][a-z0-9_-]*$`,
		"write it as qm config shows it, such as cpu or scsi1"}
)

// ValidName reports whether name can name a VM.
func ValidName(name string) bool { return isLabel(name, 63) }

// ValidStack reports whether name can name a stack.
func ValidStack(name string) bool { return isLabel(name, 40) }

func isLabel(name string, longest int) bool {
	return name != "" && len(name) <= longest && strings.Trim(name, "-") == name &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// label reads a DNS label without its pattern, whose counted repeat is slow to compile.
func label(f format, valid func(string) bool) kind[string] {
	return scalar(matching(f).schema, func(v value, text string) string {
		if !valid(text) {
			if v.key == "name" {
				v.reject(f.what, NameHint(text))
			} else {
				v.reject(f.what, f.hint)
			}
			return ""
		}
		return text
	})
}

// NameHint says how to mend a name that no VM can have.
func NameHint(name string) string {
	if host, domain, dotted := strings.Cut(name, "."); dotted && ValidName(host) && domain != "" {
		return fmt.Sprintf("name it %s, and give %.70s as its domain, with the domain key or --domain", host, domain)
	}
	return nameFormat.hint
}

func tag() kind[string] {
	plain := matching(tagFormat)
	return kind[string]{plain.schema, func(v value) string {
		text := strings.ToLower(plain.read(v))
		if text == "seedd" || strings.HasPrefix(text, "seedd-") {
			v.fail("choose another tag", "cannot include %q: seedd finds its VMs by such tags", text)
		} else if strings.HasPrefix(text, identity.ClaimPrefix) || strings.HasPrefix(text, identity.TryPrefix) {
			v.fail("choose another tag", "cannot include %q: VMs claim their addresses by such tags", text)
		}
		return text
	}}
}

func description() kind[string] {
	const longest = 7000 // of Proxmox's 8192, the mark needs the rest
	return scalar(schema{Type: []string{"string", "number"}, MaxLength: longest}, func(v value, text string) string {
		if utf8.RuneCountInString(text) > longest {
			v.fail("shorten it", "is longer than %d characters", longest)
			return ""
		}
		text = strings.ReplaceAll(text, "\r\n", "\n")
		checkFreeText(v, text, "\n\t")
		return strings.TrimRightFunc(text, unicode.IsSpace) // as Proxmox does
	})
}

// checkFreeText refuses text that could pass for a mark, or for another line of a VM's config.
func checkFreeText(v value, text, allowedControls string) {
	if strings.Contains(text, "<!--") && regexp.MustCompile(`(?i)<!--\s*seedd`).MatchString(text) {
		v.fail("remove the <!-- seedd comment", "imitates the mark by which seedd knows its VMs")
	}
	forbidden := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune(allowedControls, r) }
	if strings.ContainsFunc(text, forbidden) {
		v.fail("remove it", "holds a control character or a line break that Proxmox cannot store")
	}
}
