package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const (
	magic = "\x93NUMPY"
	// maxHeader is far more than the header of any array of numbers needs.
	maxHeader = 1 << 16
	// alignment is what the offset of the data is a multiple of.
	alignment = 64
)

// header is what precedes the data.
type header struct {
	typ                Type
	shape              []int
	bigEndian, fortran bool
}

func readHeader(r io.Reader) (*header, error) {
	var start [len(magic) + 2]byte
	n, err := io.ReadFull(r, start[:])
	switch seen := string(start[:min(n, len(magic))]); {
	case strings.HasPrefix(seen, "PK"):
		return nil, errors.New("it is a .npz archive, not a .npy file; unzip it and name one of its arrays")
	case !strings.HasPrefix(magic, seen):
		return nil, errors.New(`it is not a .npy file, which starts with \x93NUMPY`)
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("it is empty: %w", err)
	case err != nil:
		return nil, cutShort(err)
	}
	major, minor := start[len(magic)], start[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return nil, fmt.Errorf("its format is version %d.%d, not 1.0, 2.0 or 3.0", major, minor)
	}
	var field [4]byte // Version 1 has only the low half.
	if _, err := io.ReadFull(r, field[:min(2*major, 4)]); err != nil {
		return nil, cutShort(err)
	}
	length := binary.LittleEndian.Uint32(field[:])
	if length > maxHeader {
		return nil, fmt.Errorf("its header has %d bytes, and the limit is %d", length, maxHeader)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return nil, cutShort(err)
	}
	return parseHeader(string(text))
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is truncated inside its header")
	}
	return err
}

// entry matches the next pair of a Python dict, or the start of one whose value is a list.
var entry = regexp.MustCompile(`^\s*u?['"](\w+)['"]\s*:\s*(?:\[|u?('[^']*'|"[^"]*"|\w+|\([^()]*\))\s*(?:,|$))`)

func parseHeader(text string) (*header, error) {
	text = strings.TrimSpace(text)
	malformed := fmt.Errorf("its header is not a dict of descr, fortran_order and shape: %.100q", text)
	rest, opened := strings.CutPrefix(text, "{")
	rest, closed := strings.CutSuffix(rest, "}")
	if !opened || !closed {
		return nil, malformed
	}
	h, seen := new(header), map[string]bool{}
	for strings.TrimSpace(rest) != "" {
		match := entry.FindStringSubmatch(rest)
		if match == nil || seen[match[1]] {
			return nil, malformed
		}
		var err error
		switch key, value := match[1], match[2]; {
		case key == "descr" && value == "":
			err = errors.New("it holds a structured array; save each field as an array of its own")
		case key == "descr":
			err = h.parseDescr(strings.Trim(value, `'"`))
		case key == "fortran_order" && (value == "True" || value == "False"):
			h.fortran = value == "True"
		case key == "shape" && strings.HasPrefix(value, "("):
			err = h.parseShape(value)
		default:
			err = malformed
		}
		if err != nil {
			return nil, err
		}
		seen[match[1]], rest = true, rest[len(match[0]):]
	}
	if len(seen) != 3 {
		return nil, malformed
	}
	return h, nil
}

func (h *header) parseDescr(descr string) error {
	name := descr
	if name != "" && strings.ContainsRune("<>|=", rune(name[0])) {
		h.bigEndian, name = name[0] == '>', name[1:]
	}
	for t, c := range codes {
		if name == c.String() || name == "?" && t == Bool {
			h.typ = t
			return nil
		}
	}
	if strings.HasPrefix(name, "O") {
		return errors.New("it holds pickled Python objects; save an array of numbers")
	}
	return fmt.Errorf("its elements are %.40q, not bools, integers, or floats or complex numbers with parts of up to 64 bits", descr)
}

func (h *header) parseShape(tuple string) error {
	h.shape = []int{}
	list := strings.TrimSpace(strings.Trim(tuple, "()"))
	if list == "" {
		return nil
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(list, ","), ",") {
		// Python 2 ended long integers with an L.
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(item), "L"))
		if err != nil {
			return fmt.Errorf("its shape %.100q is not a tuple of lengths", tuple)
		}
		h.shape = append(h.shape, n)
	}
	return nil
}

// encodeHeader uses version 1.0, which every reader knows and every Array fits.
func encodeHeader(t Type, shape []int) []byte {
	order := '<'
	if t.Size() == 1 {
		order = '|'
	}
	lengths := make([]string, len(shape))
	for i, n := range shape {
		lengths[i] = strconv.Itoa(n)
	}
	tuple := strings.Join(lengths, ", ")
	if len(shape) == 1 {
		tuple += ","
	}
	const start = magic + "\x01\x00"
	text := fmt.Sprintf("{'descr': '%c%v', 'fortran_order': False, 'shape': (%s), }", order, codes[t], tuple)
	text += strings.Repeat(" ", alignment-1-(len(start)+2+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text))), text...)
}
