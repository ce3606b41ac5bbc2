package pve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"
)

const (
	// maxReplySize holds the index of some 40,000 guests.
	maxReplySize = 16 << 20
	// Replies over largeReply are read one at a time, which bounds the memory that endless ones can take.
	largeReply = 256 << 10
)

var errTooLarge = fmt.Errorf("the reply is over %d MiB, which none of Proxmox's is", maxReplySize>>20)

func (c *Client) readBody(ctx context.Context, resp *http.Response) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(resp.Body, largeReply))
	if err != nil || len(start) < largeReply || resp.StatusCode != http.StatusOK {
		return start, err
	}
	if err := c.largeReplies.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.largeReplies.Release(1)
	body, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(io.MultiReader(bytes.NewReader(start), resp.Body)),
		maxReplySize))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errTooLarge
	}
	return body, err
}

// payload is the data of a reply. A proxy can answer 200 with anything, and nearly anything decodes into zero values,
// which would read as "not there". So each payload says what Proxmox never leaves out.
type payload interface{ complete() bool }

// list is a payload of rows, of which there may be none.
type list[Row payload] []Row

func (l list[Row]) complete() bool {
	return !slices.ContainsFunc(l, func(row Row) bool { return !row.complete() })
}

// parser takes the body of a 200, and reports whether Proxmox could have answered so.
type parser func(body []byte) bool

func into[T payload](data *T) parser {
	return func(body []byte) bool {
		var reply struct {
			Data *T `json:"data"`
		}
		if json.Unmarshal(body, &reply) != nil || reply.Data == nil || !(*reply.Data).complete() {
			return false
		}
		*data = *reply.Data
		return true
	}
}

// isNull is the parser for a write that is done within the call.
func isNull(body []byte) bool {
	var reply struct {
		Data json.RawMessage `json:"data"`
	}
	return json.Unmarshal(body, &reply) == nil && string(reply.Data) == "null"
}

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

func (n number) complete() bool { return n > 0 }

// text is a config value, which Proxmox may send as a string or a number.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	switch quoted := raw[0] == '"'; {
	case quoted && !bytes.Contains(raw, []byte(`\`)) && utf8.Valid(raw):
		*t = text(raw[1 : len(raw)-1]) // a list has thousands of these
	case quoted || string(raw) == "null":
		return json.Unmarshal(raw, (*string)(t))
	default:
		*t = text(raw)
	}
	return nil
}
