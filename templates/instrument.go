package templates

import (
	"fmt"
	"reflect"
	"text/template"
	"text/template/parse"
)

// The functions that instrument adds calls to. They are defined after parsing, so no template can name them.
const (
	hookEnter    = "_enter"
	hookLeave    = "_leave"
	hookRange    = "_range"
	hookPrint    = "_print"
	hookOptional = "_optional"
)

func (m *meter) hooks() template.FuncMap {
	return template.FuncMap{
		hookEnter: func() string {
			m.work(2 * stepsPerValue)
			if m.file.calls++; m.file.calls > maxCalls {
				refuse("give the recursion an end", "templates call each other more than %d deep", maxCalls)
			}
			return ""
		},
		hookLeave:    func() string { m.file.calls--; return "" },
		hookRange:    m.iterable,
		hookPrint:    m.text,
		hookOptional: func(from any, keys ...any) any { return m.lookUp(from, keys, true) },
	}
}

func (m *meter) iterable(value any) any {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Map:
		m.work(v.Len() * 4 * stepsPerValue) // range sorts the keys first
	case reflect.Slice, reflect.Int, reflect.Invalid:
	default:
		refuse("make the var a list, or convert it with split or int", "range needs a list, a map or a number")
	}
	return value
}

// instrument rewrites a parsed template, because text/template offers no limits of its own. Before everything that
// does work it puts empty texts, which reach the meter as steps, and it routes values through the hooks.
func (r *Renderer) instrument(root *parse.ListNode) error {
	w := rewriter{funcs: r.funcs, step: &parse.TextNode{NodeType: parse.NodeText}}
	w.list(root, 1)
	if w.deepest > maxNesting || w.mostLoops > maxLoops || w.variables > maxVariables {
		return &Error{
			Message: fmt.Sprintf(
				"the template nests more than %d blocks or %d loops, or declares more than %d variables",
				maxNesting, maxLoops, maxVariables),
			Hint: "split it up with define",
		}
	}
	return r.meter.spend(stepsPerWord * w.words)
}

type rewriter struct {
	funcs            template.FuncMap
	step             *parse.TextNode
	depth, deepest   int
	loops, mostLoops int
	variables, words int
}

// descend reports whether there is room for another level, which the caller then leaves with w.depth--.
func (w *rewriter) descend() bool {
	if w.deepest = max(w.deepest, w.depth+1); w.deepest > maxNesting {
		return false
	}
	w.depth++
	return true
}

// list rewrites a body that costs the given steps to enter.
func (w *rewriter) list(body *parse.ListNode, steps int) {
	if body == nil || !w.descend() {
		return
	}
	nodes := w.pay(nil, steps)
	for _, node := range body.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			steps := w.pipe(node.Pipe)
			if len(node.Pipe.Decl) == 0 && !w.givesScalar(node.Pipe) {
				node.Pipe.Cmds, steps = append(node.Pipe.Cmds, call(node.Pos, hookPrint)), steps+stepsPerCall
			}
			nodes = append(w.pay(nodes, steps), node)
		case *parse.IfNode:
			nodes = append(w.pay(nodes, w.branch(&node.BranchNode, 0)), node)
		case *parse.WithNode:
			nodes = append(w.pay(nodes, w.branch(&node.BranchNode, 0)), node)
		case *parse.RangeNode:
			w.loops, w.mostLoops = w.loops+1, max(w.mostLoops, w.loops+1)
			nodes = append(w.pay(nodes, w.branch(&node.BranchNode, 2)+2*stepsPerValue), node)
			w.loops--
			node.Pipe.Cmds = append(node.Pipe.Cmds, call(node.Pos, hookRange))
		case *parse.TemplateNode:
			steps := w.pipe(node.Pipe) + len(node.Name)/bytesPerStep
			nodes = append(w.pay(nodes, steps), action(node.Pos, hookEnter), node, action(node.Pos, hookLeave))
		case *parse.BreakNode, *parse.ContinueNode: // each is a panic inside text/template
			nodes = append(w.pay(nodes, 2*stepsPerValue), node)
		default:
			nodes = append(nodes, node)
		}
	}
	body.Nodes = nodes
	w.depth--
}

// givesScalar reports whether a pipeline ends in a function whose result needs no check before it is printed.
func (w *rewriter) givesScalar(pipe *parse.PipeNode) bool {
	name, isCall := pipe.Cmds[len(pipe.Cmds)-1].Args[0].(*parse.IdentifierNode)
	if !isCall || w.funcs[name.Ident] == nil {
		return false
	}
	result := reflect.TypeOf(w.funcs[name.Ident]).Out(0).Kind()
	return result == reflect.String || result == reflect.Int || result == reflect.Bool
}

func (w *rewriter) pay(nodes []parse.Node, steps int) []parse.Node {
	for range steps {
		nodes = append(nodes, w.step)
	}
	return nodes
}

func (w *rewriter) branch(node *parse.BranchNode, stepsPerPass int) int {
	w.list(node.List, stepsPerPass)
	w.list(node.ElseList, 0)
	return w.pipe(node.Pipe)
}

// pipe rewrites a pipeline and returns what it costs to evaluate, apart from the work of its functions.
func (w *rewriter) pipe(pipe *parse.PipeNode) int {
	if pipe == nil || !w.descend() {
		return 0
	}
	if !pipe.IsAssign {
		w.variables += len(pipe.Decl)
	}
	allowMissing(pipe)
	steps := 1
	for _, variable := range pipe.Decl {
		steps += w.argument(variable)
	}
	for _, command := range pipe.Cmds {
		for _, argument := range command.Args {
			steps += w.argument(argument)
		}
	}
	w.depth--
	return steps
}

func (w *rewriter) argument(node parse.Node) int {
	w.words++
	switch node := node.(type) {
	case *parse.PipeNode:
		return w.pipe(node)
	case *parse.ChainNode:
		return w.argument(node.Node) + pathSteps(node.Field)
	case *parse.FieldNode:
		return pathSteps(node.Ident)
	case *parse.VariableNode:
		return pathSteps(node.Ident) + w.variables/32
	case *parse.IdentifierNode:
		return stepsPerCall
	}
	return 1
}

func pathSteps(names []string) (steps int) {
	for _, name := range names {
		steps += 1 + len(name)/bytesPerStep
	}
	return steps
}

// allowMissing lets default and required see a missing key, which anywhere else is an error.
func allowMissing(pipe *parse.PipeNode) {
	for i, command := range pipe.Cmds {
		switch {
		case !calls(command, "default") && !calls(command, "required"):
		case i > 0:
			pipe.Cmds[i-1] = optional(pipe.Cmds[i-1])
		case len(command.Args) == 3:
			last := []parse.Node{command.Args[2]}
			value := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: command.Pos, Args: last}
			command.Args[2] = pipeline(optional(value))
		}
	}
}

// optional turns a command that reads a path into one that gives nil for a missing key.
func optional(command *parse.CommandNode) *parse.CommandNode {
	at := command.Pos
	if calls(command, "index") {
		return call(at, hookOptional, command.Args[1:]...)
	}
	if len(command.Args) != 1 {
		return command
	}
	var from parse.Node
	var path []string
	switch node := command.Args[0].(type) {
	case *parse.FieldNode:
		from, path = &parse.DotNode{NodeType: parse.NodeDot, Pos: at}, node.Ident
	case *parse.VariableNode:
		from, path = &parse.VariableNode{NodeType: parse.NodeVariable, Pos: at, Ident: node.Ident[:1]}, node.Ident[1:]
	case *parse.PipeNode:
		last := len(node.Cmds) - 1
		node.Cmds[last] = optional(node.Cmds[last])
		return command
	default:
		return command
	}
	arguments := []parse.Node{from}
	for _, key := range path {
		arguments = append(arguments, &parse.StringNode{NodeType: parse.NodeString, Pos: at, Text: key})
	}
	return call(at, hookOptional, arguments...)
}

func calls(command *parse.CommandNode, function string) bool {
	name, isCall := command.Args[0].(*parse.IdentifierNode)
	return isCall && name.Ident == function
}

func call(at parse.Pos, function string, arguments ...parse.Node) *parse.CommandNode {
	words := append([]parse.Node{parse.NewIdentifier(function).SetPos(at)}, arguments...)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: words}
}

func pipeline(command *parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: command.Pos, Cmds: []*parse.CommandNode{command}}
}

func action(at parse.Pos, function string) *parse.ActionNode {
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipeline(call(at, function))}
}
