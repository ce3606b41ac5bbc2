package pve

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
)

// number is an integer or a flag, which Proxmox may send as a number, a string or a boolean.
type number int64

func (n *number) UnmarshalJSON(raw []byte) error {
	switch text := string(bytes.Trim(raw, `"`)); text {
	case "", "null", "false":
		*n = 0
	case "true":
		*n = 1
	default:
		value, err := strconv.ParseFloat(text, 64)
		*n = number(value)
		return err
	}
	return nil
}

// text is a config value, which Proxmox may send as a string or a number.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' || string(raw) == "null" {
		return json.Unmarshal(raw, (*string)(t))
	}
	*t = text(raw)
	return nil
}

func decode(req request, body []byte, data any) error {
	if data == nil {
		data = new(json.RawMessage)
	}
	envelope := struct {
		Data any `json:"data"`
	}{data}
	if err := json.Unmarshal(body, &envelope); err != nil {
		return &Error{Call: req.String(), Status: http.StatusOK, Kind: NotProxmox, inDoubt: true, Message: "the reply is not Proxmox's JSON"}
	}
	return nil
}
