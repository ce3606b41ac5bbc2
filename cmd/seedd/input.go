package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"seedd/internal/diag"
	"seedd/internal/manifest"
	"seedd/internal/textfile"
)

const varPrefix = "SEEDD_VAR_"

// input is how a command is told which VMs are meant: by a manifest, or by the flags for one VM.
type input struct {
	stack    string
	vars     []string
	varFiles []string
	strict   bool
	noLint   bool
	oneVM    map[string]*[]string // by flag
}

// vmFlag is a flag that sets a manifest key of the one VM.
type vmFlag struct {
	name, key, usage string
	isList           bool // takes commas too
}

func vmFlags() []vmFlag {
	return []vmFlag{
		{name: "name", usage: "one VM's `NAME`, in place of a manifest; also its stack unless --stack is given"},
		{name: "template", usage: "the Proxmox template to clone, by `NAME` or VMID"},
		{name: "user-data", key: "user_data_file", usage: "user-data `FILE`, or - for standard input"},
		{name: "network-config", key: "network_config_file", usage: "network-config `FILE`"},
		{name: "meta-data", key: "meta_data_file", usage: "meta-data `FILE`"},
		{name: "vendor-data", key: "vendor_data_file", usage: "vendor-data `FILE`"},
		{name: "user", usage: "the guest's user `NAME`, without --user-data"},
		{name: "ssh-key", key: "ssh_keys", usage: "a public `KEY` for that user, or a file of them (repeatable)"},
		{name: "node", key: "nodes", isList: true, usage: "the `NODE` to create it on, or several to choose from"},
		{name: "vmid", usage: "a fixed `VMID`"},
		{name: "storage", usage: "the `STORAGE` for a full clone's disks"},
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
		{name: "on-change", key: "on_change", usage: "the `ACTION` when the seed or the template differs: refuse, reseed or replace"},
		{name: "ttl", usage: "the `DURATION` after which gc removes it, such as 90m or 7d"},
	}
}

// register adds the flags, and the manifest as an optional argument.
func (in *input) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&in.stack, "stack", "", "the `STACK`, if the manifest names none")
	flags.StringArrayVar(&in.vars, "var", nil, "set a template var, as `KEY=VALUE` (repeatable; also "+varPrefix+"KEY)")
	flags.StringArrayVar(&in.varFiles, "var-file", nil, "read vars from a YAML or JSON `FILE` (repeatable)")
	flags.BoolVar(&in.strict, "strict", false, "treat warnings about the input as errors")
	flags.BoolVar(&in.noLint, "no-lint", false, "do not check the content of seed files")
	in.oneVM = map[string]*[]string{}
	for _, flag := range vmFlags() {
		if flag.isList {
			in.oneVM[flag.name] = flags.StringSlice(flag.name, nil, flag.usage)
		} else {
			in.oneVM[flag.name] = flags.StringArray(flag.name, nil, flag.usage)
		}
	}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return inputError(fmt.Sprintf("%d manifests were given", len(args)), "give one at a time")
		}
		return nil
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
}

// load returns the checked stack, and prints its warnings. An offline command needs no template.
func (in *input) load(cmd *cobra.Command, args []string, offline bool) (*manifest.Stack, error) {
	src, opts, err := in.withVars(cmd, args)
	if err != nil {
		return nil, err
	}
	opts.Offline = offline
	return loadAndWarn(cmd, src, opts)
}

func loadAndWarn(cmd *cobra.Command, src []byte, opts manifest.Options) (*manifest.Stack, error) {
	stack, err := manifest.Load(cmd.Context(), src, opts)
	if err == nil {
		printFindings(cmd, stack.Warnings)
	}
	return stack, err
}

// names returns only the stack and the names of its VMs, for which no var and no file is needed.
func (in *input) names(cmd *cobra.Command, args []string) (*manifest.Stack, error) {
	src, opts, err := in.source(cmd, args)
	if err != nil {
		return nil, err
	}
	return manifest.Names(src, opts)
}

// inline is load for a server: it also returns the manifest with its files and vars inside, and its name.
func (in *input) inline(cmd *cobra.Command, args []string) (stack *manifest.Stack, src []byte, file string, err error) {
	src, opts, err := in.withVars(cmd, args)
	if err == nil {
		stack, err = loadAndWarn(cmd, src, opts)
	}
	if err == nil {
		src, err = manifest.Inline(src, opts)
	}
	return stack, src, opts.File, err
}

// source returns the manifest that the argument names, or the one that the flags amount to.
func (in *input) source(cmd *cobra.Command, args []string) ([]byte, manifest.Options, error) {
	opts := manifest.Options{File: manifest.Flags, Stack: in.stack, Strict: in.strict, NoLint: in.noLint, ReadFile: fileReader(cmd)}
	if len(args) == 0 {
		settings, err := in.settings()
		if err != nil {
			return nil, opts, err
		}
		if name := settings["name"][0]; manifest.ValidName(name) {
			opts.DefaultStack = name
		} else {
			return nil, opts, inputError(fmt.Sprintf("%q cannot be a VM's name", name), "use at most 63 lower-case letters, digits and inner hyphens")
		}
		return manifest.Single(settings), opts, nil
	}
	for _, flag := range vmFlags() {
		if len(*in.oneVM[flag.name]) > 0 {
			return nil, opts, inputError(fmt.Sprintf("--%s describes one VM, and cannot go with a manifest", flag.name),
				"set it in the manifest, or leave the manifest out")
		}
	}
	if opts.File = args[0]; opts.File == "-" {
		opts.File = "standard input"
	}
	src, err := opts.ReadFile(args[0])
	return src, opts, unreadable("the manifest", args[0], err)
}

func (in *input) settings() (map[string][]string, error) {
	if len(*in.oneVM["name"]) == 0 {
		return nil, inputError("no manifest was given", "name a manifest, or - for standard input, or describe one VM with --name")
	}
	settings := map[string][]string{}
	for _, flag := range vmFlags() {
		if values := *in.oneVM[flag.name]; len(values) > 0 {
			settings[cmp.Or(flag.key, flag.name)] = values
		}
	}
	for i, key := range settings["ssh_keys"] {
		raw, err := readLimited(key)
		if err != nil && strings.Contains(key, " ") {
			continue // the key itself
		}
		if err == nil {
			raw, err = textfile.Decode(raw)
		}
		if err != nil {
			return nil, unreadable("the key file", key, err)
		}
		settings["ssh_keys"][i] = string(raw)
	}
	return settings, nil
}

// withVars is source, with the vars of the flags and the environment.
func (in *input) withVars(cmd *cobra.Command, args []string) ([]byte, manifest.Options, error) {
	src, opts, err := in.source(cmd, args)
	if err != nil {
		return nil, opts, err
	}
	for _, name := range in.varFiles {
		text, err := opts.ReadFile(name)
		if err != nil {
			return nil, opts, unreadable("the var file", name, err)
		}
		opts.VarFiles = append(opts.VarFiles, manifest.VarFile{Name: name, Text: text})
	}
	opts.Vars = map[string]string{}
	for _, variable := range os.Environ() {
		if setting, isOurs := strings.CutPrefix(variable, varPrefix); isOurs {
			key, value, _ := strings.Cut(setting, "=")
			opts.Vars[key] = value
		}
	}
	for _, setting := range in.vars {
		key, value, found := strings.Cut(setting, "=")
		if !found || key == "" {
			return nil, opts, inputError("a --var is not of the form KEY=VALUE", "write it like --var domain=example.org")
		}
		opts.Vars[key] = value
	}
	return src, opts, nil
}

// fileReader reads each file once, since a pipe cannot be read again. The name - is standard input.
func fileReader(cmd *cobra.Command) func(string) ([]byte, error) {
	files := map[string][]byte{}
	return func(name string) (content []byte, err error) {
		if content, known := files[name]; known {
			return content, nil
		}
		if name == "-" {
			content, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), manifest.MaxSeedSize+1))
		} else {
			content, err = readLimited(name)
		}
		if err == nil {
			files[name] = content
		}
		return content, err
	}
}

// readLimited reads just enough of a file for the loader to see that it is too large.
func readLimited(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, manifest.MaxSeedSize+1))
}

func unreadable(what, name string, err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return inputError(fmt.Sprintf("cannot read %s %q: %v", what, name, err), "")
}

// inputError is a fault in what the user typed, which ends the command with status 2.
func inputError(message, hint string) error {
	return diag.List{{Severity: diag.Error, Message: message, Hint: hint}}
}
