// Code generated from the types of the first release. DO NOT EDIT.

package api_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"seedd/api"
	"seedd/isogen"
	"seedd/pve"
	"seedd/templates"
	"seedd/upload"
)

// The tests compile only while each name that the first release exported is there, with its type.
var (
	_ api.Config
	_                                                 = api.Config{}.Engine
	_                                                 = api.Config{}.Queue
	_                                                 = api.Config{}.Tokens
	_                                                 = api.Config{}.Metrics
	_ *slog.Logger                                    = api.Config{}.Log
	_ func(context.Context) error                     = api.Config{}.Ready
	_ <-chan struct{}                                 = api.Config{}.Closing
	_ func(api.Config) *http.Server                   = api.NewServer
	_ func(string, map[string][]byte) ([]byte, error) = isogen.Build
	_                                                 = isogen.NoCloudLabel
	_ pve.Kind                                        = pve.AgentDown
	_ pve.Kind                                        = pve.AgentRefused
	_ func(string) string                             = pve.Bus
	_ pve.Kind                                        = pve.Busy

	_ pve.Change
	_ pve.Options           = pve.Change{}.Set
	_ []string              = pve.Change{}.Delete
	_ func(pve.Change) bool = pve.Change.Empty

	_ pve.Client
	_ func(*pve.Client, context.Context, pve.VMRef) ([]pve.GuestAddress, error)              = (*pve.Client).GuestAddresses
	_ func(*pve.Client, context.Context, pve.VMRef, pve.Version, ...string) (int, error)     = (*pve.Client).Exec
	_ func(*pve.Client, context.Context, pve.VMRef, int) (pve.Process, error)                = (*pve.Client).ExecStatus
	_ func(*pve.Client)                                                                      = (*pve.Client).Close
	_ func(*pve.Client, context.Context) (pve.Version, error)                                = (*pve.Client).Version
	_ func(*pve.Client, context.Context) (bool, error)                                       = (*pve.Client).Quorate
	_ func(*pve.Client, context.Context) (pve.Resources, error)                              = (*pve.Client).Resources
	_ func(*pve.Client, context.Context, string) ([]pve.Guest, error)                        = (*pve.Client).VMs
	_ func(*pve.Client, context.Context, int) (bool, error)                                  = (*pve.Client).VMIDFree
	_ func(*pve.Client, context.Context, string) ([]string, error)                           = (*pve.Client).Bridges
	_ func(*pve.Client, context.Context, string) (map[string]pve.Privileges, error)          = (*pve.Client).Permissions
	_ func(*pve.Client) string                                                               = (*pve.Client).ContactedNode
	_ func(*pve.Client) string                                                               = (*pve.Client).User
	_ func(*pve.Client, context.Context, string) ([]pve.Storage, error)                      = (*pve.Client).Storages
	_ func(*pve.Client, context.Context, string, string) ([]pve.Volume, error)               = (*pve.Client).ISOs
	_ func(*pve.Client, context.Context, string, string, int) ([]pve.Volume, error)          = (*pve.Client).Disks
	_ func(*pve.Client, context.Context, string, string) (int64, error)                      = (*pve.Client).VolumeSize
	_ func(*pve.Client, context.Context, string, string) (pve.UPID, error)                   = (*pve.Client).DeleteVolume
	_ func(*pve.Client, context.Context, string, string, string) error                       = (*pve.Client).CheckHash
	_ func(*pve.Client, context.Context, pve.UPID) (pve.TaskLog, error)                      = (*pve.Client).Log
	_ func(*pve.Client, context.Context, string) ([]pve.UPID, error)                         = (*pve.Client).RunningTasks
	_ func(*pve.Client, context.Context, string, pve.TaskType, int) ([]pve.Task, error)      = (*pve.Client).RecentTasks
	_ func(*pve.Client, context.Context, string, string, pve.File) (pve.UPID, error)         = (*pve.Client).Upload
	_ func(*pve.Client, context.Context, pve.VMRef, pve.CloneOptions) (pve.UPID, error)      = (*pve.Client).Clone
	_ func(*pve.Client, context.Context, pve.VMRef, string, string) (pve.UPID, error)        = (*pve.Client).Migrate
	_ func(*pve.Client, context.Context, pve.VMRef, string, int64, string) (pve.UPID, error) = (*pve.Client).Resize
	_ func(*pve.Client, context.Context, pve.VMRef) (pve.UPID, error)                        = (*pve.Client).Start
	_ func(*pve.Client, context.Context, pve.VMRef, bool) (pve.UPID, error)                  = (*pve.Client).Stop
	_ func(*pve.Client, context.Context, pve.VMRef) (pve.UPID, error)                        = (*pve.Client).Destroy
	_ func(*pve.Client, context.Context, pve.VMRef) (pve.VMStatus, error)                    = (*pve.Client).Status
	_ func(*pve.Client, context.Context, pve.VMRef) (pve.VMConfig, error)                    = (*pve.Client).Config
	_ func(*pve.Client, context.Context, pve.VMRef, string, pve.Change) error                = (*pve.Client).Configure
	_ func(*pve.Client, context.Context, pve.VMRef, string, pve.Change) (pve.UPID, error)    = (*pve.Client).StartConfigure
	_ func(*pve.Client, context.Context, pve.VMRef) ([]pve.Options, error)                   = (*pve.Client).Snapshots
	_ func(*pve.Client, context.Context, pve.UPID) ([]string, error)                         = (*pve.Client).Wait
	_ func(*pve.Client, context.Context, pve.UPID, func(percent int)) ([]string, error)      = (*pve.Client).Follow

	_ pve.CloneOptions
	_ int                      = pve.CloneOptions{}.VMID
	_ string                   = pve.CloneOptions{}.Name
	_ string                   = pve.CloneOptions{}.Description
	_ string                   = pve.CloneOptions{}.Node
	_ string                   = pve.CloneOptions{}.Pool
	_ bool                     = pve.CloneOptions{}.Full
	_ string                   = pve.CloneOptions{}.Storage
	_ func(error, string) bool = pve.Concerns

	_ pve.Config
	_ []string                                      = pve.Config{}.Endpoints
	_ string                                        = pve.Config{}.Token
	_ string                                        = pve.Config{}.Username
	_ string                                        = pve.Config{}.Password
	_ string                                        = pve.Config{}.CAFile
	_ []string                                      = pve.Config{}.Fingerprints
	_ bool                                          = pve.Config{}.Insecure
	_ http.Header                                   = pve.Config{}.Headers
	_ http.RoundTripper                             = pve.Config{}.Transport
	_ *slog.Logger                                  = pve.Config{}.Logger
	_ func(func(string) string) (pve.Config, error) = pve.ConfigFromEnv

	_ pve.Drive
	_ string               = pve.Drive{}.Slot
	_ string               = pve.Drive{}.Volume
	_ bool                 = pve.Drive{}.CDROM
	_ int64                = pve.Drive{}.Size
	_ func(pve.Drive) bool = pve.Drive.CloudInit
	_ func(pve.Drive) bool = pve.Drive.Owned
	_ func(pve.Drive) bool = pve.Drive.Allocates
	_ pve.Kind             = pve.Dropped

	_ pve.Error
	_ string                  = pve.Error{}.Call
	_ int                     = pve.Error{}.Status
	_ string                  = pve.Error{}.Message
	_ pve.Kind                = pve.Error{}.Kind
	_ []string                = pve.Error{}.Log
	_ string                  = pve.Error{}.Fingerprint
	_ func(*pve.Error) string = (*pve.Error).Error

	_ pve.File
	_ string                        = pve.File{}.Name
	_ int64                         = pve.File{}.Size
	_ string                        = pve.File{}.SHA256
	_ func() (io.ReadCloser, error) = pve.File{}.Open
	_ pve.Kind                      = pve.Flaky
	_ pve.Kind                      = pve.Forbidden
	_ func(int64) string            = pve.FormatSize
	_ pve.Kind                      = pve.Full

	_ pve.Guest
	_ pve.VMRef = pve.Guest{}.VMRef
	_ string    = pve.Guest{}.Name
	_ bool      = pve.Guest{}.Container
	_ bool      = pve.Guest{}.Template
	_ bool      = pve.Guest{}.Running
	_ string    = pve.Guest{}.Lock
	_ []string  = pve.Guest{}.Tags

	_ pve.GuestAddress
	_ string                      = pve.GuestAddress{}.MAC
	_ netip.Addr                  = pve.GuestAddress{}.Addr
	_ func(string) string         = pve.ISOName
	_ func(string, string) string = pve.ISOVolume
	_ pve.Kind                    = pve.InnerTLS
	_ pve.Kind                    = pve.Invalid

	_ pve.Kind
	_ func(pve.Kind) bool                   = pve.Kind.Passes
	_ func(error) pve.Kind                  = pve.KindOf
	_ pve.Kind                              = pve.Locked
	_ func(error) bool                      = pve.MayHaveRun
	_ pve.Kind                              = pve.Mismatch
	_ func(pve.Config) (*pve.Client, error) = pve.New
	_ pve.Kind                              = pve.NoAgent
	_ pve.Kind                              = pve.NoQuorum
	_ pve.Kind                              = pve.NoVM
	_ pve.Kind                              = pve.NoVolume

	_ pve.Node
	_ string   = pve.Node{}.Name
	_ bool     = pve.Node{}.Online
	_ int64    = pve.Node{}.FreeMemory
	_ pve.Kind = pve.NodeDown
	_ pve.Kind = pve.NotProxmox

	_ pve.Options
	_ func(pve.Options) []pve.Drive          = pve.Options.Drives
	_ func(pve.Options) (pve.Drive, bool)    = pve.Options.BootDisk
	_ func(pve.Options, string) bool         = pve.Options.On
	_ func(pve.Options) []string             = pve.Options.Tags
	_ func(pve.Options) int                  = pve.Options.MemoryMiB
	_ func(pve.Options) []string             = pve.Options.BootOrder
	_ pve.Kind                               = pve.Other
	_ pve.Kind                               = pve.Overloaded
	_ func(string, string) (pve.Drive, bool) = pve.ParseDrive
	_ func(string) pve.Properties            = pve.ParseProperties

	_ pve.Privileges

	_ pve.Process
	_ bool   = pve.Process{}.Exited
	_ bool   = pve.Process{}.Signalled
	_ int    = pve.Process{}.ExitCode
	_ string = pve.Process{}.Output

	_ pve.Properties
	_ func(pve.Properties, string) string                 = pve.Properties.Get
	_ func(pve.Properties, string, string) pve.Properties = pve.Properties.With
	_ func(pve.Properties) string                         = pve.Properties.String

	_ pve.Property
	_ string = pve.Property{}.Key
	_ string = pve.Property{}.Value

	_ pve.Resources
	_ []pve.Node  = pve.Resources{}.Nodes
	_ []pve.Guest = pve.Resources{}.Guests
	_ []string    = pve.Resources{}.Pools
	_ pve.Kind    = pve.Stale

	_ pve.Storage
	_ string                         = pve.Storage{}.Name
	_ string                         = pve.Storage{}.Type
	_ []string                       = pve.Storage{}.Content
	_ bool                           = pve.Storage{}.Shared
	_ bool                           = pve.Storage{}.Active
	_ bool                           = pve.Storage{}.Offline
	_ func(pve.Storage, string) bool = pve.Storage.Holds
	_ func(pve.Storage) bool         = pve.Storage.SurelyShared
	_ func(string) string            = pve.StorageOf

	_ pve.Task
	_ pve.UPID     = pve.Task{}.UPID
	_ time.Time    = pve.Task{}.Began
	_ bool         = pve.Task{}.OK
	_ bool         = pve.Task{}.Died
	_ bool         = pve.Task{}.Wrecked
	_ pve.TaskType = pve.TaskBackup
	_ pve.TaskType = pve.TaskClone
	_ pve.TaskType = pve.TaskDeleteFile
	_ pve.TaskType = pve.TaskDestroy

	_ pve.TaskLog
	_ func(pve.TaskLog) []string     = pve.TaskLog.LeakedVolumes
	_ func(pve.TaskLog) int          = pve.TaskLog.CloneTarget
	_ func(pve.TaskLog, string) bool = pve.TaskLog.Mentions
	_ pve.TaskType                   = pve.TaskMigrate
	_ pve.TaskType                   = pve.TaskStop

	_ pve.TaskType
	_ pve.TaskType = pve.TaskUpload

	_ pve.UPID
	_ func(pve.UPID) string         = pve.UPID.Node
	_ func(pve.UPID) pve.TaskType   = pve.UPID.Type
	_ func(pve.UPID) string         = pve.UPID.ID
	_ func(pve.UPID) string         = pve.UPID.User
	_ func(*pve.UPID, []byte) error = (*pve.UPID).UnmarshalJSON
	_ pve.Kind                      = pve.Unauthorized
	_ pve.Kind                      = pve.Unexplained
	_ pve.Kind                      = pve.Unreachable
	_ pve.Kind                      = pve.Untrusted

	_ pve.VMConfig
	_ string                  = pve.VMConfig{}.Digest
	_ pve.Options             = pve.VMConfig{}.Current
	_ pve.Options             = pve.VMConfig{}.Next
	_ func(pve.VMConfig) bool = pve.VMConfig.HasPending
	_ pve.Kind                = pve.VMExists
	_ pve.Kind                = pve.VMProtected

	_ pve.VMRef
	_ string   = pve.VMRef{}.Node
	_ int      = pve.VMRef{}.VMID
	_ pve.Kind = pve.VMRunning

	_ pve.VMStatus
	_ bool     = pve.VMStatus{}.Running
	_ bool     = pve.VMStatus{}.HAManaged
	_ bool     = pve.VMStatus{}.HAFailed
	_ pve.Kind = pve.VMStopped

	_ pve.Version
	_ int                              = pve.Version{}.Major
	_ int                              = pve.Version{}.Minor
	_ func(pve.Version, int, int) bool = pve.Version.AtLeast
	_ func(pve.Version) string         = pve.Version.String

	_ pve.Volume
	_ string    = pve.Volume{}.ID
	_ int64     = pve.Volume{}.Size
	_ time.Time = pve.Volume{}.Changed

	_ templates.Data
	_ string                     = templates.Data{}.Name
	_ int                        = templates.Data{}.Index
	_ int                        = templates.Data{}.Count
	_ string                     = templates.Data{}.Stack
	_ map[string]any             = templates.Data{}.Vars
	_ []templates.NIC            = templates.Data{}.NICs
	_ map[string]templates.Group = templates.Data{}.Groups
	_ string                     = templates.Data{}.User
	_ []string                   = templates.Data{}.SSHKeys
	_ string                     = templates.Data{}.InstanceID

	_ templates.Error
	_ int                           = templates.Error{}.Line
	_ int                           = templates.Error{}.Column
	_ string                        = templates.Error{}.Message
	_ string                        = templates.Error{}.Hint
	_ string                        = templates.Error{}.Missing
	_ func(*templates.Error) string = (*templates.Error).Error

	_ templates.Files
	_ []byte = templates.Files{}.UserData
	_ []byte = templates.Files{}.MetaData
	_ []byte = templates.Files{}.NetworkConfig
	_ []byte = templates.Files{}.VendorData

	_ templates.Group
	_ []string                                     = templates.Group{}.Names
	_ []string                                     = templates.Group{}.Addresses
	_                                              = templates.Header
	_ func(string, string, templates.Files) string = templates.InstanceID
	_ func(string, []byte) bool                    = templates.IsTemplate

	_ templates.NIC
	_ string                                = templates.NIC{}.MAC
	_ string                                = templates.NIC{}.Bridge
	_ int                                   = templates.NIC{}.VLAN
	_ int                                   = templates.NIC{}.MTU
	_ bool                                  = templates.NIC{}.DHCP
	_ []string                              = templates.NIC{}.Addresses
	_ string                                = templates.NIC{}.Gateway
	_ string                                = templates.NIC{}.Gateway6
	_ []string                              = templates.NIC{}.DNS
	_ []string                              = templates.NIC{}.Search
	_ func(templates.NIC) string            = templates.NIC.Address
	_ func(templates.NIC) []templates.Route = templates.NIC.Routes
	_ func() *templates.Renderer            = templates.NewRenderer

	_ templates.Renderer
	_ func(*templates.Renderer, context.Context, templates.Files, templates.Data) (templates.Files, error) = (*templates.Renderer).Complete
	_ func(*templates.Renderer) bool                                                                       = (*templates.Renderer).Spent
	_ func(*templates.Renderer, []byte) (*templates.Template, error)                                       = (*templates.Renderer).Parse

	_ templates.Route
	_ string = templates.Route{}.To
	_ string = templates.Route{}.Via
	_ bool   = templates.Route{}.OnLink

	_ templates.Template
	_ func(*templates.Template, context.Context, templates.Data) ([]byte, error) = (*templates.Template).Render
	_ upload.Verification                                                        = upload.ByHash
	_ upload.Verification                                                        = upload.BySize
	_ error                                                                      = upload.ErrUnverified
	_ func(*pve.Client) *upload.Placer                                           = upload.New

	_ upload.Placer
	_ func(*upload.Placer, context.Context, pve.File, upload.Target) (upload.Result, error) = (*upload.Placer).Place

	_ upload.Result
	_ string              = upload.Result{}.VolID
	_ upload.Verification = upload.Result{}.Verified
	_ bool                = upload.Result{}.Uploaded
	_ bool                = upload.Result{}.Existed
	_ bool                = upload.Result{}.NotShared

	_ upload.Target
	_ string            = upload.Target{}.Node
	_ string            = upload.Target{}.Storage
	_ bool              = upload.Target{}.Shared
	_ bool              = upload.Target{}.InUse
	_ func(error)       = upload.Target{}.Retrying
	_ func(percent int) = upload.Target{}.Progress

	_ upload.Verification
)
