package debezium

import (
	"bytes"
	"fmt"

	"github.com/valyala/fastjson"

	"redstream/record"
)

// place holds the fields that locate an event in its database's log. Which of
// them are there tells the database, so an event needs no connector field.
type place struct {
	lsn, sequence, txID          *fastjson.Value // PostgreSQL
	file, pos, row               *fastjson.Value // MySQL and MariaDB
	commitLSN, changeLSN, serial *fastjson.Value // SQL Server
	commitSCN, scn, txSeq, lcr   *fastjson.Value // Oracle
}

func (p *place) set(name []byte, v *fastjson.Value) {
	switch string(name) {
	case "lsn":
		p.lsn = v
	case "sequence":
		p.sequence = v
	case "txId":
		p.txID = v
	case "file":
		p.file = v
	case "pos":
		p.pos = v
	case "row":
		p.row = v
	case "commit_lsn":
		p.commitLSN = v
	case "change_lsn":
		p.changeLSN = v
	case "event_serial_no":
		p.serial = v
	case "commit_scn":
		p.commitSCN = v
	case "scn":
		p.scn = v
	case "txSeq":
		p.txSeq = v
	case "lcr_position":
		p.lcr = v
	}
}

func (o *origin) position() (record.Position, error) {
	if o.op == opRead {
		return o.snapshotPosition()
	}
	s := steps{text: make([]byte, 0, 96)}
	switch {
	case o.lsn != nil:
		s = o.postgres(s)
	case o.file != nil && o.pos != nil:
		s = o.binlog(s).number("row", o.row)
	case o.commitLSN != nil:
		s = s.code("commit_lsn", o.commitLSN).code("change_lsn", o.changeLSN).number("event_serial_no", o.serial)
	case o.lcr != nil:
		s = s.code("lcr_position", o.lcr)
	case o.commitSCN != nil || o.scn != nil:
		s = s.number("commit_scn", either(o.commitSCN, o.scn)).number("txSeq", either(o.txSeq, o.scn))
	default:
		return "", nil
	}
	if s.unreadable != "" {
		return "", unreadablePosition(s.unreadable)
	}
	rank := byte('1')
	if o.op == opDelete {
		rank = '0'
	}
	s.text = append(s.text, rank)
	text := s.text
	if o.lsn != nil && o.txID != nil {
		// The transaction only refines the order, so an odd one is left out.
		if longer := appendScalar(append(text, '@'), o.txID); isCode(longer[len(text)+1:]) {
			text = longer
		}
	}
	return record.Position(text), nil
}

func (o *origin) snapshotPosition() (record.Position, error) {
	var s steps
	switch {
	case string(o.snapshot.GetStringBytes()) == "incremental": // has no one place
	case o.lsn != nil:
		s = s.number("lsn", o.lsn)
	case len(o.file.GetStringBytes()) > 0:
		s = o.binlog(s)
	case o.commitLSN != nil:
		s = s.code("commit_lsn", o.commitLSN)
	case o.scn != nil:
		s = s.number("scn", o.scn)
	}
	if s.unreadable != "" {
		return "", unreadablePosition(s.unreadable)
	}
	return record.SnapshotPosition(string(bytes.TrimSuffix(s.text, []byte(".")))), nil
}

func unreadablePosition(field string) error {
	return fmt.Errorf("field %q of the source block is not a position in a log; check the connector's transforms and header.converter", field)
}

// postgres starts with the previous commit, the first of the two numbers in
// sequence, which is a string such as ["24023128","24023184"].
func (p *place) postgres(s steps) steps {
	if p.sequence == nil {
		return s.number("lsn", p.lsn).number("lsn", p.lsn)
	}
	commit, _, _ := bytes.Cut(p.sequence.GetStringBytes(), []byte(","))
	if commit = bytes.Trim(commit, `[" `); string(commit) == "null" {
		// No commit has been seen since the connector started. The change's own
		// place sorts it after the key's earlier commits and before all later ones.
		return s.number("lsn", p.lsn).number("lsn", p.lsn)
	}
	return s.digits("sequence", commit).number("lsn", p.lsn)
}

// binlog starts with the number of a file such as mysql-bin.000003.
func (p *place) binlog(s steps) steps {
	file := p.file.GetStringBytes()
	return s.digits("file", file[bytes.LastIndexByte(file, '.')+1:]).number("pos", p.pos)
}

func either(first, second *fastjson.Value) *fastjson.Value {
	if first != nil {
		return first
	}
	return second
}

// steps builds a position. Each step ends with a dot.
type steps struct {
	text []byte
	// unreadable names a field that held no step.
	unreadable string
}

func (s steps) number(field string, v *fastjson.Value) steps {
	var buffer [24]byte
	return s.digits(field, appendScalar(buffer[:0], v))
}

func (s steps) digits(field string, digits []byte) steps {
	for len(digits) > 1 && digits[0] == '0' {
		digits = digits[1:]
	}
	valid := len(digits) > 0
	for _, c := range digits {
		valid = valid && c >= '0' && c <= '9'
	}
	if !valid {
		s.unreadable = field
	}
	s.text = append(append(s.text, digits...), '.')
	return s
}

// code adds a step of fixed width, such as 00000027:00000758:0005.
func (s steps) code(field string, v *fastjson.Value) steps {
	start := len(s.text)
	if s.text = appendScalar(s.text, v); !isCode(s.text[start:]) {
		s.unreadable = field
	}
	s.text = append(s.text, '.')
	return s
}

func isCode(text []byte) bool {
	for _, c := range text {
		if (c < '0' || c > ':') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') {
			return false
		}
	}
	return len(text) > 0
}

// appendScalar writes a number or the text of a string, and 0 for nil.
func appendScalar(dst []byte, v *fastjson.Value) []byte {
	switch {
	case v == nil:
		return append(dst, '0')
	case isString(v):
		return append(dst, v.GetStringBytes()...)
	default:
		return v.MarshalTo(dst)
	}
}
