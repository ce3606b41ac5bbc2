package templates

// Files is the content of one NoCloud seed.
type Files struct {
	UserData      []byte
	MetaData      []byte
	NetworkConfig []byte
	VendorData    []byte
}
