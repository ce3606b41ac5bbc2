package lint_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// yamlLine splits a line into its indentation, dash, key and value.
var yamlLine = regexp.MustCompile(`^( *)(- )?(?:([\w/.-]+):(?: |$))?(.*)$`)

// mistake returns block-style YAML with one slip of the kind that people make. The text may be
// unchanged.
func mistake(random *rand.Rand, text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	i := random.IntN(len(lines))
	parts := yamlLine.FindStringSubmatch(lines[i])
	indent, dash, key, value := parts[1], parts[2], parts[3], parts[4]
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	end := i + 1 // of the lines that belong to this one
	for end < len(lines) && strings.HasPrefix(lines[end], indent+" ") {
		end++
	}
	hasList := key != "" && value == "" && end > i+1 && strings.HasPrefix(strings.TrimSpace(lines[i+1]), "- ")

	kind := pick("type", "type", "spelling", "spelling", "indentation", "indentation", "list", "list", "syntax")
	switch {
	case kind == "type" && value != "":
		wrong := pick("42", "1.5", "no", "some", "two words", "", "["+value+"]", "{a: b}", `"`+value+`"`)
		lines[i] = strings.TrimSuffix(lines[i], value) + wrong
	case kind == "spelling" && len(key) > 2:
		at := 1 + random.IntN(len(key)-2)
		wrong := pick(key[:at]+key[at+1:], key[:at]+key[at+1:at+2]+key[at:at+1]+key[at+2:], key+"s",
			strings.NewReplacer("_", "-", "-", "_").Replace(key))
		lines[i] = strings.Replace(lines[i], key, wrong, 1)
	case kind == "indentation":
		deeper := random.IntN(2) == 0
		for n := range lines[i:max(i+1, end*random.IntN(2))] { // with its block, or alone
			if deeper {
				lines[i+n] = "  " + lines[i+n]
			} else {
				lines[i+n] = strings.TrimPrefix(lines[i+n], "  ")
			}
		}
	case kind == "list" && hasList && random.IntN(2) == 0: // text for a list
		lines[i] += " " + strings.TrimPrefix(strings.TrimSpace(lines[i+1]), "- ")
		lines = slices.Delete(lines, i+1, end)
	case kind == "list" && hasList: // no dashes
		for n := i + 1; n < end; n++ {
			lines[n] = strings.Replace(lines[n], indent+"  - ", indent+"    ", 1)
		}
	case kind == "list" && key != "" && dash == "": // a dash too many
		lines[i] = strings.TrimPrefix(indent, "  ") + "- " + strings.TrimSpace(lines[i])
	case kind == "syntax" && random.IntN(2) == 0:
		lines = slices.Delete(lines, i, i+1)
	case kind == "syntax":
		lines[i] = strings.Replace(lines[i], pick(": ", "- "), pick(":", "-", " "), 1)
	}
	return strings.Join(lines, "\n") + "\n"
}

// mistakes returns up to count different spoilt copies of the clean files.
func mistakes(seed uint64, count int, clean []string) (spoilt []string) {
	random, seen := rand.New(rand.NewPCG(seed, 0)), map[string]bool{}
	for range 20 * count {
		original := strings.TrimSpace(clean[random.IntN(len(clean))]) + "\n"
		if text := mistake(random, original); text != original && !seen[text] && len(spoilt) < count {
			spoilt, seen[text] = append(spoilt, text), true
		}
	}
	return spoilt
}
