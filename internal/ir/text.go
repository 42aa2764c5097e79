package ir

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The text of a kernel has a line for each declaration and instruction:
//
//	kernel Scale 0 0 0          its symbol and its block
//	var $0 i64
//	memory @0 table 4 0000803f
//	at "scale.go" 7             the position of what follows
//	%1 = load f32 %0 #8         # marks N
//	check %2 %3 "index %d"
//	%4 = loop
//		if %2
//			break %4
//		else
//		end
//	end
//	end

// Append adds a kernel's text to b. It leaves out the kernel's signature.
func Append(b []byte, k *Kernel) []byte {
	b = fmt.Appendln(b, "kernel", k.Symbol, k.Block[0], k.Block[1], k.Block[2])
	for _, v := range k.Vars {
		b = fmt.Appendf(b, "\tvar $%d %v\n", v.ID, v.Type)
	}
	for _, m := range k.Memories {
		b = append(fmt.Appendf(b, "\tmemory @%d %v %d", m.ID, m.Space, m.Size), strings.TrimRight(" "+hex.EncodeToString(m.Data), " ")+"\n"...)
	}
	p := printer{text: b}
	p.list(k.Body, 1)
	return append(p.text, "end\n"...)
}

func (k *Kernel) String() string { return string(Append(nil, k)) }

type printer struct {
	text []byte
	pos  Pos
}

func (p *printer) line(depth int, text string) {
	p.text = append(append(p.text, strings.Repeat("\t", min(depth, 32))...), text...)
}

func (p *printer) number(mark string, n int64) {
	p.text = strconv.AppendInt(append(p.text, mark...), n, 10)
}

func (p *printer) list(body []*Instr, depth int) {
	for _, in := range body {
		if in.Pos != p.pos {
			p.pos = in.Pos
			p.line(depth, fmt.Sprintf("at %q %d\n", in.Pos.File, in.Pos.Line))
		}
		p.line(depth, "")
		p.instr(in)
		if If <= in.Op && in.Op <= Block {
			if p.list(in.Body, depth+1); len(in.Else) > 0 {
				p.line(depth, "else\n")
				p.list(in.Else, depth+1)
			}
			p.line(depth, "end\n")
		}
	}
}

func (p *printer) instr(in *Instr) {
	if in.Type != Void || in.Op == Loop || in.Op == Block {
		p.number("%", int64(in.ID))
		p.text = append(p.text, " = "...)
	}
	if p.text = append(p.text, in.Op.String()...); in.Type != Void {
		p.text = append(p.text, " "+in.Type.String()...)
	}
	switch {
	case in.Var != nil:
		p.number(" $", int64(in.Var.ID))
	case in.Memory != nil:
		p.number(" @", int64(in.Memory.ID))
	case in.Target != nil:
		p.number(" %", int64(in.Target.ID))
	}
	for _, arg := range in.Args {
		p.number(" %", int64(arg.ID))
	}
	if x := FloatOf(in.Type, in.N); in.Op == Const && in.Type.IsFloat() && x == x {
		p.text = strconv.AppendFloat(append(p.text, " ~"...), x, 'g', -1, in.Type.Bits())
	} else if in.N != 0 || in.Op <= Length {
		p.number(" #", in.N)
	}
	if in.Op == Check || in.Op == Print {
		p.text = strconv.AppendQuote(append(p.text, ' '), in.Text)
	}
	p.text = append(p.text, '\n')
}

// Parse reads and verifies the kernels of a text. A result may have any name after its %.
func Parse(text string) (kernels []*Kernel, err error) {
	p := parser{lines: strings.Split(text, "\n")}
	for p.next() {
		k := new(Kernel)
		if _, err = fmt.Sscanf(p.line, "kernel %s %d %d %d", &k.Symbol, &k.Block[0], &k.Block[1], &k.Block[2]); err == nil {
			k.Name, p.Builder, p.names = k.Symbol, NewBuilder(k), map[string]*Instr{}
			err = p.list(&k.Body)
		}
		if err != nil {
			return nil, fmt.Errorf("IR line %d: %w", p.at, err)
		}
		if err := Verify(k); err != nil {
			return nil, err
		}
		kernels = append(kernels, k)
	}
	return kernels, nil
}

type parser struct {
	*Builder
	lines []string
	line  string
	at    int
	names map[string]*Instr
}

func (p *parser) next() bool {
	for p.line = ""; p.line == "" && p.at < len(p.lines); p.at++ {
		p.line = strings.TrimSpace(p.lines[p.at])
	}
	return p.line != ""
}

// list reads up to an "end" or an "else".
func (p *parser) list(list *[]*Instr) (err error) {
	for err == nil && p.next() {
		switch word, _, _ := strings.Cut(p.line, " "); word {
		case "end", "else":
			return nil
		case "at":
			_, err = fmt.Sscanf(p.line, "at %q %d", &p.Pos.File, &p.Pos.Line)
		case "var", "memory":
			err = p.declaration(strings.Fields(p.line))
		default:
			err = p.statement(list)
		}
	}
	if err == nil {
		return errors.New("an end is missing")
	}
	return err
}

func (p *parser) declaration(words []string) error {
	words = append(words, "", "", "", "")
	if t := slices.Index(typeNames[:], words[2]); words[0] == "var" && t > 0 {
		p.Var(Type(t))
		return nil
	}
	space := slices.Index(spaceNames[:Global], words[2])
	size, sizeErr := strconv.ParseUint(words[3], 10, 31)
	data, dataErr := hex.DecodeString(words[4])
	if space < 0 || sizeErr != nil || dataErr != nil || Space(space) == Table && len(data) != int(size) {
		return errors.New("bad declaration")
	}
	p.Memory(Space(space), int64(size), data)
	return nil
}

func (p *parser) statement(list *[]*Instr) (err error) {
	code, quoted, hasText := strings.Cut(p.line, `"`)
	words := strings.Fields(code)
	in := p.New(Ops, Void)
	if len(words) > 2 && words[1] == "=" {
		p.names[words[0]], words = in, words[2:]
	}
	for _, word := range words {
		if err := p.word(in, word); err != nil {
			return fmt.Errorf("%s: %w", word, err)
		}
	}
	if hasText {
		in.Text, err = strconv.Unquote(`"` + quoted)
	}
	if in.Op == Ops {
		return errors.New("no operation")
	}
	if *list = append(*list, in); err == nil && If <= in.Op && in.Op <= Block {
		if err = p.list(&in.Body); err == nil && p.line == "else" {
			err = p.list(&in.Else)
		}
	}
	return err
}

var errUnknown = errors.New("unknown")

func (p *parser) word(in *Instr, word string) (err error) {
	switch word[0] {
	case '%':
		if p.names[word] == nil {
			return errUnknown
		} else if in.Op == Break {
			in.Target = p.names[word]
		} else {
			in.Args = append(in.Args, p.names[word])
		}
	case '#':
		in.N, err = strconv.ParseInt(word[1:], 0, 64)
	case '~':
		x, err := strconv.ParseFloat(word[1:], in.Type.Bits())
		in.N = FloatBits(in.Type, x)
		return err
	case '$':
		in.Var, err = numbered(p.kernel.Vars, word)
	case '@':
		in.Memory, err = numbered(p.kernel.Memories, word)
	default:
		if op := slices.IndexFunc(infos[:], func(i Info) bool { return i.Name == word }); op >= 0 {
			in.Op = Op(op)
		} else if t := slices.Index(typeNames[:], word); t >= 0 {
			in.Type = Type(t)
		} else {
			return errUnknown
		}
	}
	return err
}

func numbered[T any](list []*T, word string) (*T, error) {
	if i, err := strconv.ParseUint(word[1:], 10, 31); err == nil && int(i) < len(list) {
		return list[i], nil
	}
	return nil, errUnknown
}
