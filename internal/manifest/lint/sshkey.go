package lint

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/crypto/ssh"

	"seedd/internal/report/diag"
)

var errPrivateKey = errors.New(
	"this is a private key; give the content of the .pub file, and keep this one to yourself")

// SSHKey checks one line of an authorized_keys file. The error names the cause and the fix, and never quotes the key.
func SSHKey(line string) error {
	line = strings.TrimSpace(line)
	_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	switch {
	case isPrivateKey(line):
		return errPrivateKey
	case strings.Contains(line, "BEGIN SSH2 PUBLIC KEY"), strings.Contains(line, "PUBLIC KEY-----"):
		return errors.New("this key is not in OpenSSH's one-line form; convert it with ssh-keygen -i")
	case strings.ContainsAny(line, "\r\n"):
		return errors.New("this key has a line break in it; give each key as one line")
	case err == nil:
		return nil
	case strings.ContainsRune(line, '\u00a0'):
		return errors.New("this key has a no-break space in it; replace it with an ordinary space")
	case strings.HasSuffix(line, ".pub") && !strings.Contains(line, " AAAA"):
		return errors.New("this is the name of a key file; give the file's content")
	case strings.HasPrefix(line, "AAAA"):
		return errors.New("this key lacks its type; copy the whole line, from ssh-ed25519 or the like")
	case strings.Contains(line, " AAAA"):
		return errors.New("this key is cut short or damaged; copy the whole line from the .pub file again")
	}
	return errors.New("this is not an SSH public key; give a line such as ssh-ed25519 AAAA... from a .pub file")
}

func isPrivateKey(text string) bool {
	return strings.Contains(text, "PRIVATE KEY-----") || strings.Contains(text, "PuTTY-User-Key-File")
}

// authorizedKeys checks a value that holds one key a line. The rest of the seed works without a broken key.
func authorizedKeys(c *checker, name string, node *yaml.Node) {
	const consequence = "nobody can log in with it"
	if !c.expect(diag.Warning, str, name, node, consequence) {
		return
	}
	if isPrivateKey(node.Value) {
		c.fail(at(node), name+" is a private key: "+consequence+", and whoever reads the seed has it",
			"give the content of the .pub file")
		return
	}
	for line := range strings.Lines(node.Value) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || !c.spend(10*nodeWork) {
			continue
		}
		if err := SSHKey(line); err != nil {
			cause, fix, _ := strings.Cut(err.Error(), "; ")
			c.warn(at(node), cause+", so "+consequence, fix)
			return
		}
	}
}
