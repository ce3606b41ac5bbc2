package report

import "time"

// Image is a template that is made from an image, or an entry of the catalogue that has none.
type Image struct {
	Name     string `json:"name"` // in the catalogue; or a URL, or a file's digest
	Template string `json:"template,omitempty"`
	VMID     int    `json:"vmid,omitempty"`
	Node     string `json:"node,omitempty"`
	Storage  string `json:"storage,omitempty"`
	// ImageStorage is where a plan would put the image's file.
	ImageStorage string    `json:"image_storage,omitempty"`
	Checksum     string    `json:"checksum,omitempty"`
	Created      time.Time `json:"created,omitzero"`

	Result Result `json:"result,omitempty"`
	Action Action `json:"action,omitempty"`
	State  State  `json:"state,omitempty"`

	User   string `json:"user,omitempty"`    // the guest's default one, in a listing
	UsedBy []int  `json:"used_by,omitempty"` // the VMs whose disks rest on the template's
	Reason string `json:"reason,omitempty"`
	Error  *Error `json:"error,omitempty"`
}

// Available is the state of a catalogue image that has no template.
const Available State = "available"

// Codes of failures with images.
const (
	DownloadFailed  Code = "download_failed"  // an image or its checksum could not be fetched
	ImageUnverified Code = "image_unverified" // an image does not have its checksum
	ImageInUse      Code = "image_in_use"     // the template has linked clones
)
