package pve

import (
	"encoding/json"
	"fmt"
	"strings"
)

// UPID names a task: UPID:node:pid:pstart:starttime:type:id:user:
// The empty UPID stands for work that was done within the call.
type UPID string

// TaskType is what a task does.
type TaskType string

// The task types that callers look for.
const (
	TaskUpload     TaskType = "imgcopy"
	TaskDeleteFile TaskType = "imgdel"
	TaskDownload   TaskType = "download"
	TaskCreate     TaskType = "qmcreate"
	TaskConfigure  TaskType = "qmconfig"
	TaskClone      TaskType = "qmclone"
	TaskDestroy    TaskType = "qmdestroy"
	TaskStart      TaskType = "qmstart"
	TaskShutdown   TaskType = "qmshutdown"
	TaskStop       TaskType = "qmstop"
	TaskMigrate    TaskType = "qmigrate"
	TaskBackup     TaskType = "vzdump"
)

const upidFields = 9

func (u UPID) field(i int) string {
	fields := strings.Split(string(u), ":")
	if len(fields) != upidFields || fields[0] != "UPID" || fields[upidFields-1] != "" {
		return ""
	}
	return fields[i]
}

// Node returns the node that runs the task, which for an upload is not the node that it is for.
func (u UPID) Node() string { return u.field(1) }

// Type returns what the task does.
func (u UPID) Type() TaskType { return TaskType(u.field(5)) }

// ID returns what the task works on: mostly a VMID, and for a clone the template's.
func (u UPID) ID() string { return u.field(6) }

// User returns who started the task, with the token's name if it was a token.
func (u UPID) User() string { return u.field(7) }

func (u UPID) complete() bool { return u != "" }

func (u UPID) describe() string { return fmt.Sprintf("task %s on %s", u.Type(), u.Node()) }

// UnmarshalJSON refuses text that could not be polled.
func (u *UPID) UnmarshalJSON(raw []byte) error {
	if err := json.Unmarshal(raw, (*string)(u)); err != nil {
		return err
	}
	if *u != "" && (u.Node() == "" || u.Type() == "") {
		return fmt.Errorf("%q is not a task id", string(*u))
	}
	return nil
}
