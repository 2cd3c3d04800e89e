package faults_test

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
)

// postgresLink follows PostgreSQL's protocol far enough to name each request.
type postgresLink struct {
	*link
	prepared map[string]string
	// asked counts the requests. The first sets up the session, which is no step of the work.
	asked int
	// copying is the last COPY.
	copying string

	mutex sync.Mutex
	// transaction has the open transaction's statements, without its BEGIN.
	transaction []string
}

func speakPostgres(l *link) (requests, answers func() error) {
	p := &postgresLink{link: l, prepared: map[string]string{}}
	return p.requests, p.answers
}

func (p *postgresLink) requests() error {
	from := bufio.NewReader(p.client)
	startup, err := readFrame(from, 4, 4)
	if err == nil {
		_, err = p.server.Write(startup)
	}
	// A request may be several messages, and several statements.
	var messages []byte
	var statements []string
	for err == nil {
		var message []byte
		if message, err = readFrame(from, 5, 4); err != nil {
			break
		}
		messages = append(messages, message...)
		var r request
		switch body := message[5:]; message[0] {
		case 'P':
			var parse pgproto3.Parse
			err = parse.Decode(body)
			p.prepared[parse.Name] = parse.Query
			continue
		case 'B':
			var bind pgproto3.Bind
			err = bind.Decode(body)
			statements = append(statements, withLockClass(p.prepared[bind.PreparedStatement], bind.Parameters))
			continue
		case 'D', 'E', 'C':
			continue
		case 'Q':
			r = p.describe([]string{strings.TrimSuffix(string(body), "\x00")})
		case 'S':
			r = p.describe(statements)
		case 'c':
			r = request{name: "end of the data of " + p.copying, decisive: true}
		}
		k := p.meet(r)
		if k == diskFull {
			messages, err = refusal(r)
		}
		if err == nil {
			err = p.send(k, messages)
		}
		messages, statements = nil, nil
	}
	return err
}

// refusal is a query that fails as r would on a full disk, and leaves the session in the same state.
func refusal(r request) ([]byte, error) {
	sql := `DO $$ BEGIN RAISE 'could not extend file: No space left on device' USING ERRCODE = '53100'; END $$`
	if strings.HasPrefix(r.name, "COMMIT") {
		sql = "ROLLBACK; " + sql
	}
	return (&pgproto3.Query{String: sql}).Encode(nil)
}

// withLockClass tells apart the uses of a statement that takes any advisory lock.
func withLockClass(sql string, parameters [][]byte) string {
	if !strings.Contains(sql, "advisory") || len(parameters) == 0 || len(parameters[0]) != 4 {
		return sql
	}
	return strings.Replace(sql, "$1", fmt.Sprintf("class_%c", 'a'+binary.BigEndian.Uint32(parameters[0])%256), 1)
}

var (
	numbers = regexp.MustCompile(`-?\b\d+\b`)
	writing = regexp.MustCompile(`(?i)\b(INSERT INTO|UPDATE \S+( \w+)? SET|DELETE FROM)\b|^COPY .* FROM `)
)

// brief shortens a statement, and leaves out the numbers that vary from one time to the next.
func brief(sql string) string {
	const most = 60
	sql = numbers.ReplaceAllString(strings.Join(strings.Fields(sql), " "), "N")
	if len(sql) <= most {
		return sql
	}
	return fmt.Sprintf("%s~%04x", sql[:most], uint16(crc32.ChecksumIEEE([]byte(sql))))
}

func (p *postgresLink) describe(statements []string) (r request) {
	if p.asked++; p.asked == 1 || len(statements) == 0 || strings.HasPrefix(statements[0], "--") {
		return r // setting up, preparing, or a ping
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	r = request{name: brief(statements[0]), writes: writing.MatchString(strings.Join(statements, ";"))}
	if len(statements) > 1 {
		r.name = "batch from " + r.name
	}
	switch verb, _, _ := strings.Cut(strings.ToUpper(strings.ReplaceAll(r.name, ";", " ")), " "); verb {
	case "BEGIN":
		r.decisive = true
		return r
	case "COMMIT":
		r = request{name: "COMMIT", writes: true, decisive: true}
	case "COPY":
		p.copying = r.name
	}
	// One statement may serve several kinds of transaction, which differ in their first.
	if p.transaction = append(p.transaction, r.name); len(p.transaction) > 1 {
		r.name += " after " + p.transaction[0]
	}
	return r
}

func (p *postgresLink) answers() error {
	from, to := bufio.NewReader(p.server), bufio.NewWriter(p.client)
	for {
		message, err := readFrame(from, 5, 4)
		if err != nil {
			return err
		}
		ready, copyIn := message[0] == 'Z', message[0] == 'G'
		if ready && message[5] == 'I' {
			p.mutex.Lock()
			p.transaction = nil
			p.mutex.Unlock()
		}
		if k := p.swallowing.Load(); k != nil {
			if ready || copyIn {
				return p.strike(*k)
			}
			continue
		}
		if _, err = to.Write(message); err == nil && from.Buffered() == 0 {
			err = to.Flush()
		}
		if err != nil {
			return err
		}
	}
}
