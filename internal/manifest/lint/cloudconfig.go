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
	c.settings(root)
	c.replacedLists(root)
}

// settings checks a cloud-config's keys and values.
func (c *checker) settings(root *yaml.Node) {
	c.empty, c.windows = diag.Warning, seemsForWindows(root)
	c.rules.cloudConfig(c, "cloud-config", root)
	c.earlyOwners(root)
	c.keysReachSomebody(root)
	c.formatsAgain(root)
	// Beside an fqdn, cloud-init turns the hostname into text itself.
	if child(root, "fqdn") == nil {
		c.apply(hostname, "hostname", child(root, "hostname"))
	} else {
		c.apply(asWritten(diag.Error), "hostname", child(root, "hostname"))
	}
	c.numberLike("", root)
}

func fileRule() rule {
	return all(needs("path"), encodedContent, mapOf(warnOfUnknown, keys{
		"path content owner": must(str),
		"permissions":        permissions,
		"encoding": oneOf(diag.Warning,
			"b64 base64 gz gzip gz+b64 gz+base64 gzip+b64 gzip+base64 text/plain"),
		"append defer": flag,
		"source": byShape(
			must(mapping),
			must(mapping),
			section(keys{"uri": text, "headers": named(text)}, "uri"),
		),
	}))
}

// packageName catches several names that YAML has joined into one. dnf's groups and version ranges do have spaces.
func packageName(c *checker, name string, node *yaml.Node) {
	if !c.want(str, name, node, moduleFails) || strings.HasPrefix(node.Value, "@") ||
		strings.ContainsAny(node.Value, "<=>()$") {
		return
	}
	if value := strings.TrimSpace(node.Value); strings.ContainsAny(value, " ,\n") ||
		(name == "packages" && strings.HasPrefix(value, "-")) {
		c.fail(at(node), "YAML reads this as the name of one package, so the guest installs none of them",
			`start each name on a line of its own with "- "`)
	}
}

var minutes = pattern(`^(now|\s*\+?\d+\s*)$`)

func powerDelay(c *checker, name string, node *yaml.Node) {
	switch {
	case minutes().MatchString(node.Value):
	case typeOf(node)&(number|boolean) != 0:
		c.warn(at(node), name+" is not a whole number of minutes, so "+mayIgnore, "write now, or a number such as 1")
	default:
		c.fail(at(node), name+" is not a number of minutes, so the guest fails on it and stays as it is",
			"write now, or a number such as 1")
	}
}

func webhookHasEndpoint(c *checker, name string, handler *yaml.Node) {
	if kind := child(handler, "type"); kind != nil && kind.Value == "webhook" {
		wants("endpoint")(c, name, handler)
	}
}

// mountField lets the last two fields be the numbers that they are in fstab.
func mountField(c *checker, name string, node *yaml.Node) {
	if !slices.Contains([]string{"0", "1", "2"}, node.Value) {
		text(c, name, node)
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
