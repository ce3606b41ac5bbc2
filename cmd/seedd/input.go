package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/manifest"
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

// register adds the flags, and the manifests as optional arguments.
func (in *input) register(cmd *cobra.Command) {
	in.registerVars(cmd)
	in.registerVM(cmd, func(string) bool { return true })
}

// registerManifest is register for a command that needs a manifest.
func (in *input) registerManifest(cmd *cobra.Command) {
	in.registerVars(cmd)
	in.registerVM(cmd, func(string) bool { return false })
	cmd.Args = cobra.MatchAll(cobra.MinimumNArgs(1), cmd.Args)
}

func (in *input) registerVars(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&in.stack, "stack", "", "the `STACK`, if the manifest names none")
	flags.StringArrayVar(&in.vars, "var", nil, "set a template var, as `KEY=VALUE` (repeatable; also "+varPrefix+"KEY)")
	flags.StringArrayVar(&in.varFiles, "var-file", nil, "read vars from a YAML or JSON `FILE` (repeatable)")
	flags.BoolVar(&in.strict, "strict", false, "treat warnings about the input as errors")
	flags.BoolVar(&in.noLint, "no-lint", false, "do not check the content of seed files")
}

// registerNames is register for a command that only needs to know which VMs are meant.
func (in *input) registerNames(cmd *cobra.Command) {
	cmd.Flags().StringVar(&in.stack, "stack", "", "the `STACK`, if the manifest names none")
	in.registerVM(cmd, func(flag string) bool { return flag == "name" })
}

func (in *input) registerVM(cmd *cobra.Command, wanted func(flag string) bool) {
	flags := cmd.Flags()
	in.oneVM = map[string]*[]string{}
	for _, flag := range vmFlags() {
		switch {
		case !wanted(flag.name):
			in.oneVM[flag.name] = new([]string)
		case flag.isList:
			in.oneVM[flag.name] = flags.StringSlice(flag.name, nil, flag.usage)
		default:
			in.oneVM[flag.name] = flags.StringArray(flag.name, nil, flag.usage)
		}
	}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		for i, name := range args {
			if slices.Contains(args[:i], name) {
				return inputError(fmt.Sprintf("2 manifests are the same file, %q", name),
					"give one at a time, or different ones to lay over each other")
			}
		}
		return nil
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml", "json"},
		cobra.ShellCompDirectiveFilterFileExt)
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

// wanted returns the VMs to make. For a server, it also returns their manifest with its files and vars inside.
func (in *input) wanted(cmd *cobra.Command, args []string, forServer bool) (engine.Scope, engine.Source, error) {
	src, opts, err := in.withVars(cmd, args)
	if err != nil {
		return engine.Scope{}, engine.Source{}, err
	}
	if forServer {
		opts.OpenImage = nil // a server would not find the file
	}
	stack, err := loadAndWarn(cmd, src, opts)
	if err != nil {
		return engine.Scope{}, engine.Source{}, err
	}
	source := engine.Source{Name: opts.File, NoLint: true} // its warnings were just shown
	if forServer {
		source.Text, err = manifest.Inline(src, opts)
	}
	return engine.Named(stack), source, err
}

// existing returns the VMs that are named, or else the whole of --stack. It needs no var and no file.
func (in *input) existing(
	cmd *cobra.Command, args []string, read func([]byte, manifest.Options) (*manifest.Stack, error),
) (engine.Scope, engine.Source, error) {
	if len(args) == 0 && !cmd.Flags().Changed("name") {
		if in.stack == "" {
			return engine.Scope{}, engine.Source{},
				inputError("no VMs were named", "give a manifest, --stack STACK for all of a stack's, or --name NAME")
		}
		return engine.WholeStack(in.stack), engine.Source{}, checkStack(in.stack)
	}
	src, opts, err := in.source(cmd, args)
	if err != nil {
		return engine.Scope{}, engine.Source{}, err
	}
	stack, err := read(src, opts)
	if err != nil {
		return engine.Scope{}, engine.Source{}, err
	}
	opts.NamesOnly = true
	inlined, err := manifest.Inline(src, opts) // for a server, which cannot read the manifests below this one
	return engine.Named(stack), engine.Source{Text: inlined}, err
}

func checkStack(stack string) error {
	if stack == "" || manifest.ValidStack(stack) {
		return nil
	}
	return inputError(fmt.Sprintf("%q cannot be a stack's name", stack),
		"use at most 40 lower-case letters, digits and inner hyphens")
}

// source returns the manifest that the last argument names, or the one that the flags amount to.
func (in *input) source(cmd *cobra.Command, args []string) ([]byte, manifest.Options, error) {
	opts := manifest.Options{
		File: manifest.Flags, Stack: in.stack, Strict: in.strict, NoLint: in.noLint, ReadFile: fileReader(cmd),
		OpenImage: openImage,
	}
	if in.stack == "" && cmd.Flags().Changed("stack") && doesHarm(cmd) {
		return nil, opts, inputError("--stack is empty", "give it a value, or leave it out")
	}
	if n := in.stdinReaders(args); n > 1 {
		return nil, opts, inputError(fmt.Sprintf("standard input was named for %d files", n),
			"give - for one of them, and paths for the rest")
	}
	if len(args) == 0 {
		settings, err := in.settings()
		if err == nil && uses(cmd, "image") {
			err = addOwnKeys(cmd, settings)
		}
		if err != nil {
			return nil, opts, err
		}
		opts.DefaultStack = settings["name"][0]
		return manifest.Single(settings), opts, nil
	}
	if flag := in.vmFlagInUse(); flag != "" {
		return nil, opts, inputError(fmt.Sprintf("--%s describes one VM, and cannot go with a manifest", flag),
			"set it in the manifest, or leave the manifest out")
	}
	for _, name := range args {
		text, err := opts.ReadFile(name)
		if err != nil {
			return nil, opts, unreadableManifest(name, err)
		}
		if name == "-" {
			name = "standard input"
		}
		opts.Bases = append(opts.Bases, manifest.Base{Name: name, Text: text})
	}
	top := opts.Bases[len(args)-1]
	opts.File, opts.Bases = top.Name, opts.Bases[:len(args)-1]
	return top.Text, opts, nil
}

// stdinReaders counts the files that are given as -.
func (in *input) stdinReaders(args []string) int {
	names := slices.Concat(args, in.varFiles)
	for _, flag := range seedFileNames() {
		names = append(names, *in.oneVM[flag]...)
	}
	return len(slices.DeleteFunc(names, func(name string) bool { return name != "-" }))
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
			return nil, opts, inputError("a --var is not of the form KEY=VALUE",
				"write it like --var domain=example.org")
		}
		opts.Vars[key] = value
	}
	return src, opts, nil
}
