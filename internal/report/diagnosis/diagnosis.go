// Package diagnosis is what seedd doctor found.
package diagnosis

// Report is the diagnosis. Its JSON only ever gains fields.
type Report struct {
	OK     bool    `json:"ok"`
	User   string  `json:"user"`
	Checks []Check `json:"checks"`

	Missing []Grant `json:"missing,omitempty"`
	// Commands grant what is missing, in a root shell on any node, once the Blanks are set there.
	Commands []string `json:"commands,omitempty"`
	Blanks   []Blank  `json:"blanks,omitempty"`
	Notes    []string `json:"notes,omitempty"` // to read before running any command
	// RunAgain says that the token sees too little for Commands to be surely complete.
	RunAgain bool     `json:"run_again,omitempty"`
	Optional []Option `json:"optional,omitempty"`
}

// Check is one thing that was looked at.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty"`
}

// Status is a check's verdict.
type Status string

// The verdicts. Only Failed makes a report not OK.
const (
	Passed  Status = "ok"
	Warning Status = "warning"
	Unknown Status = "unknown"
	Failed  Status = "failed"
)

// Blank is a shell variable that stands for a name that the token cannot see.
type Blank struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
}

// Option is a grant that seedd gets by without.
type Option struct {
	Name     string   `json:"name"`
	Buys     string   `json:"buys"`
	Granted  bool     `json:"granted"`
	Commands []string `json:"commands,omitempty"`
}

// Grant is what to give on one path.
type Grant struct {
	Path       string   `json:"path"`
	Privileges []string `json:"privileges"`
	Why        []string `json:"why,omitempty"`
}
