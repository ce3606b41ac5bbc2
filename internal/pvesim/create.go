package pvesim

// create goes only as far as the refusals that come before any work, in their real order.
func (r *call) create() (any, error) {
	if err := r.needQuorum(); err != nil {
		return nil, err
	}
	if !r.may(vmACLPath(r.vmid()), "VM.Allocate") {
		return nil, forbidden("")
	}
	if r.params.has("archive") && r.params.has("ide0") {
		return nil, badParam("ide0", "option conflicts with option 'archive'")
	}
	return nil, die("the simulator makes VMs only by cloning")
}
