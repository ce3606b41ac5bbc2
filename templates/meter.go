package templates

import (
	"context"
	"fmt"
)

// The limits. Steps are counted, not timed, so that a template passes or fails alike on every machine.
const (
	maxSource    = 1 << 20
	maxActions   = 10_000
	maxNesting   = 100
	maxLoops     = 10 // within each other
	maxVariables = 200
	maxCalls     = 32 // templates within templates

	maxFileSteps  = 5_000_000
	maxFileOutput = 16 << 20
	maxFileBuilt  = 48 << 20 // text that functions make on the way

	maxOutput = 64 << 20 // of one Renderer
	maxSteps  = 20_000_000
)

// What work costs, in steps.
const (
	stepsPerCall  = 4
	stepsPerValue = 8
	bytesPerStep  = 8

	// Parsing is charged too, which bounds the memory that many templates hold together.
	stepsPerTemplate = 2000
	stepsPerWord     = 50
)

// meter is the writer that templates render into. It counts their work, and stops them at a limit.
type meter struct {
	steps, written int
	file           fileMeter
	first          bool // write what the first release wrote
}

// fileMeter is the part that starts afresh with each file.
type fileMeter struct {
	done                <-chan struct{}
	output              []byte
	steps, built, calls int
}

func (m *meter) spent() bool { return m.steps > maxSteps || m.written > maxOutput }

// Write counts as a step even when it is empty: see instrument.
func (m *meter) Write(text []byte) (int, error) {
	if err := m.step(1); err != nil || len(text) == 0 {
		return 0, err
	}
	if len(m.file.output)+len(text) > maxFileOutput {
		return 0, &Error{Message: fmt.Sprintf("the template writes more than %d MiB", maxFileOutput>>20),
			Hint: "check its loops"}
	}
	if m.written += len(text); m.written > maxOutput {
		return 0, &Error{
			Message: fmt.Sprintf("the stack's templates write more than %d MiB in all", maxOutput>>20),
			Hint:    "split the stack, or move bulky data into a file that is not a template",
		}
	}
	m.file.output = append(m.file.output, text...)
	return len(text), nil
}

func (m *meter) step(n int) error {
	const pollEvery = 1 << 12
	before := m.steps
	if err := m.spend(n); err != nil {
		return err
	}
	if m.file.steps += n; m.file.steps > maxFileSteps {
		return &Error{Message: fmt.Sprintf("the template takes more than %d million steps", maxFileSteps/1_000_000),
			Hint: "check its loops"}
	}
	if before/pollEvery != m.steps/pollEvery {
		select {
		case <-m.file.done:
			return context.Canceled
		default:
		}
	}
	return nil
}

// spend takes steps from the Renderer's budget.
func (m *meter) spend(steps int) error {
	if m.steps += steps; m.steps > maxSteps {
		return &Error{
			Message: fmt.Sprintf("the stack's templates take more than %d million steps", maxSteps/1_000_000),
			Hint:    "check their loops, or split the stack",
		}
	}
	return nil
}

// work charges a template function for its steps.
func (m *meter) work(steps int) {
	if err := m.step(steps); err != nil {
		panic(err)
	}
}

// reserve charges a template function for text that it is about to make.
func (m *meter) reserve(size int) {
	if m.file.built += size; size < 0 || m.file.built > maxFileBuilt {
		refuse("check its loops", "the template's functions build more than %d MiB of text", maxFileBuilt>>20)
	}
	m.work(size / (2 * bytesPerStep))
}
