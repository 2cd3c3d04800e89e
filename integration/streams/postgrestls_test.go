package streams_test

import (
	"context"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
)

// securePostgres is a server of one test's own, which takes only TLS and a password.
type securePostgres struct {
	site     *site
	dir, bin string
	port     string
	// owner is nil unless the test runs as root, which PostgreSQL refuses.
	owner *syscall.Credential
}

// useSecurePostgres moves the site to a new server, whose authority it writes to ca.pem.
func (s *site) useSecurePostgres(t *testing.T) *securePostgres {
	dir, err := os.MkdirTemp("", "redstream-tls-")
	s.must(err)
	t.Cleanup(func() { s.must(os.RemoveAll(dir)) })
	p := &securePostgres{site: s, dir: dir, bin: s.Query(`SELECT setting FROM pg_config WHERE name = 'BINDIR'`)[0]}
	uid := os.Geteuid()
	if uid == 0 {
		nobody, err := user.Lookup("nobody")
		s.must(err)
		uid, err = strconv.Atoi(nobody.Uid)
		s.must(err)
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	}
	write := func(name, content string) {
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		s.must(os.Chown(filepath.Join(dir, name), uid, -1))
	}
	s.must(os.Chown(dir, uid, -1))
	write("password", password)
	s.must(p.run("initdb", "-D", "data", "-U", "me", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"))
	authority := newCertificate(t, nil)
	server := newCertificate(t, authority)
	write("data/server.crt", server.pem)
	write("data/server.key", server.keyPEM)
	write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n")

	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	s.must(err)
	p.port = strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	s.must(free.Close())
	write("data/postgresql.conf", "ssl = on\nfsync = off\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nport = "+p.port+"\n")
	p.start()
	t.Cleanup(func() { _ = p.run("pg_ctl", "-D", "data", "-m", "immediate", "stop") }) // fails if it is stopped

	// The site's own last check comes after this server has gone.
	shared := s.URL
	t.Cleanup(func() { s.URL = shared })
	s.URL = p.url(password, filepath.Join(s.Dir, s.Write("ca.pem", authority.pem)))
	s.DB, err = pgxpool.New(t.Context(), s.URL)
	s.must(err)
	t.Cleanup(s.DB.Close)
	return p
}

func (p *securePostgres) run(program string, args ...string) error {
	command := exec.CommandContext(context.Background(), filepath.Join(p.bin, program), args...)
	command.Dir, command.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	output, err := command.CombinedOutput()
	if err != nil {
		p.site.T.Logf("%s: %s", program, output)
	}
	return err
}

func (p *securePostgres) start() { p.site.must(p.run("pg_ctl", "-D", "data", "-l", "log", "start")) }
func (p *securePostgres) stop()  { p.site.must(p.run("pg_ctl", "-D", "data", "-m", "fast", "stop")) }

func (p *securePostgres) url(password, authority string) string {
	return "postgres://" + url.UserPassword("me", password).String() + "@127.0.0.1:" + p.port + "/postgres?sslmode=verify-full&sslrootcert=" + url.QueryEscape(authority)
}

func TestPostgresOverTLS(t *testing.T) {
	s := newSite(t, shopConfig)
	server := s.useSecurePostgres(t)
	s.send("t", insert(1, v("A")))
	s.Run("run", "--once")
	s.Expect(changes("t", "v"), "1 A")
	s.Run("verify")

	s.URL = server.url(password, s.Write("other.pem", newCertificate(t, nil).pem))
	s.refused(1, "`postgres:`", "unknown authority")
	s.URL = server.url(password+"!", "ca.pem")
	s.refused(1, "`postgres:`", "password authentication failed")
	s.URL = server.url(password, "missing.pem")
	s.refused(2, "sslrootcert")
}
