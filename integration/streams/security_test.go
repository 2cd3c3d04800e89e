package streams_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

const (
	// secret is in each password and private value, and survives any escaping.
	secret   = "hunter2"
	password = "p@:/?#%, =" + secret
)

// configureKafka gives the site's config more fields of `kafka`.
func (s *site) configureKafka(fields string) {
	s.Configure(fmt.Sprintf("kafka: {brokers: [%q], partitions: 3, %s}\n%s", s.cluster.ListenAddrs()[0], fields, shopConfig))
}

func (s *site) expectNoSecret(output string) {
	s.T.Helper()
	if strings.Contains(output, secret) || strings.Contains(output, "PRIVATE KEY") {
		s.T.Fatalf("a secret shows in:\n%s", output)
	}
}

// refused checks that `run` does not start, and mentions each of says but no secret.
func (s *site) refused(status int, says ...string) {
	s.T.Helper()
	result := s.Fail(status, says, "run", "--once")
	s.expectNoSecret(result.Stdout + result.Stderr)
}

func login(mechanism, password string) string {
	return fmt.Sprintf("sasl: {mechanism: %s, user: me, password: %q}", mechanism, password)
}

func TestKafkaOverTLS(t *testing.T) {
	authority := newCertificate(t, nil)
	client, stranger := newCertificate(t, authority), newCertificate(t, newCertificate(t, nil))
	s := newSite(t, shopConfig, kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{newCertificate(t, authority).Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: authority.pool(),
	}))
	s.producer = s.newProducer(kgo.DialTLSConfig(&tls.Config{RootCAs: authority.pool(), Certificates: []tls.Certificate{client.Certificate}}))
	s.Write("tls/ca.pem", authority.pem)
	s.Write("tls/me.pem", client.pem)
	s.Write("tls/me.key", client.keyPEM)
	s.Write("tls/stranger.pem", stranger.pem+stranger.keyPEM)
	const me = "cert: tls/me.pem, key: tls/me.key"
	for fields, says := range map[string]string{
		"tls: false": "kafka.tls",
		"tls: true":  "`kafka.tls.ca`",
		"tls: {ca: tls/stranger.pem, " + me + "}": "not trusted, so check `kafka.tls.ca`",
		"tls: {ca: tls/missing.pem}":              "`kafka.tls.ca` must name a readable file",
		"tls: {ca: tls/me.key}":                   "has no certificate",
		"tls: {ca: tls/ca.pem}":                   "kafka.tls",
		"tls: {ca: tls/ca.pem, cert: tls/stranger.pem, key: tls/stranger.pem}": "kafka.tls",
		"tls: {ca: tls/ca.pem, cert: tls/me.pem, key: tls/stranger.pem}":       "`kafka.tls.key` must name",
	} {
		s.configureKafka(fields)
		s.refused(1, says)
	}

	runElsewhere := func(environment ...string) {
		command := s.Command("run", "--once", "--config", filepath.Join(s.Dir, "redstream.yaml"))
		command.Dir, command.Env = t.TempDir(), append(command.Env, environment...)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	s.send("t", insert(1, v("A")))
	s.configureKafka("tls: {ca: tls/ca.pem, " + me + "}")
	runElsewhere()
	s.send("t", update(1, v("B")))
	s.configureKafka("tls: {" + me + "}")
	runElsewhere("SSL_CERT_FILE=" + filepath.Join(s.Dir, "tls/ca.pem")) // the system's roots
	s.Expect(changes("t", "v"), "1 A", "1 B")
}

// Kafka answers plain text on a TLS port with an alert, where the broker of the other tests hangs up.
func TestKafkaWantsTLS(t *testing.T) {
	s := newSite(t, shopConfig)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	s.must(err)
	t.Cleanup(func() { s.must(listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Write([]byte("\x15\x03\x03\x00\x02\x02\x50"))
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	s.Configure(fmt.Sprintf("kafka: {brokers: [%q]}\n%s", listener.Addr(), shopConfig))
	s.refused(1, "set `kafka.tls`")
}

func TestKafkaLogins(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			authority := newCertificate(t, nil)
			s := newSite(t, shopConfig, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{newCertificate(t, authority).Certificate}}),
				kfake.EnableSASL(), kfake.Superuser(mechanism, "me", password), kfake.Superuser("PLAIN", "source", "source"))
			s.producer = s.newProducer(kgo.DialTLSConfig(&tls.Config{RootCAs: authority.pool()}), kgo.SASL(plain.Auth{User: "source", Pass: "source"}.AsMechanism()))
			secure := "tls: {ca: " + s.Write("ca.pem", authority.pem) + "}, "
			s.configureKafka(secure + login(mechanism, password+"!"))
			s.refused(1, "`kafka.sasl`")

			s.send("t", insert(1, v("A")))
			s.configureKafka(secure + login(mechanism, password))
			s.expectNoSecret(s.Run("run", "--once").Stderr)
			s.Expect(changes("t", "v"), "1 A")
		})
	}
}

func TestLoginWithoutTLS(t *testing.T) {
	s := newSite(t, shopConfig, kfake.EnableSASL(), kfake.Superuser("PLAIN", "me", password))
	s.refused(1, "`kafka.sasl`")
	s.configureKafka(login("plain", password))
	s.refused(2, "kafka.sasl", "in the clear", "tls: false")
	s.configureKafka("tls: false, " + login("plain", password))
	s.Run("run", "--once")

	// Kafka answers a wrong password, where this broker would hang up.
	s.cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		s.cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return response, nil, true
	})
	s.refused(1, "refuses the login", "`kafka.sasl.password`")
}

func TestRegistryLogin(t *testing.T) {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	registry.SeedSchema("t-value", 1, 1, sr.Schema{Schema: `{"type":"record","name":"t.Envelope","fields":[
		{"name":"after","type":{"type":"record","name":"Value","fields":[{"name":"id","type":"int"},{"name":"v","type":"string"}]}},
		{"name":"op","type":"string"}]}`})
	registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		user, given, _ := r.BasicAuth()
		wrong := user != "me" || given != password
		if wrong {
			http.Error(w, "wrong: "+given, http.StatusUnauthorized)
		}
		return wrong
	})
	s := newSite(t, shopConfig)
	loginAs := func(user string) {
		s.configure(fmt.Sprintf("tables: {t: {key: [id]}}\nsources: {s: {table: t, debezium: {topic: t, registry: %q}}}", strings.Replace(registry.URL(), "://", "://"+user+"@", 1)))
	}
	s.createTopic("t")
	send := func() {
		s.must(s.producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte("\x00\x00\x00\x00\x01" + "\x02\x02A" + "\x02c")}).FirstErr())
	}
	failsWith := func(says string) {
		send()
		run := s.Start("run")
		run.AwaitLog(says)
		run.Stop()
		s.expectNoSecret(run.Log())
	}
	loginAs("me:" + password)
	s.refused(2, "registry", "percent-encode")
	loginAs(url.UserPassword("me", password+"!").String())
	failsWith("status 401; check the URL and its credentials")
	loginAs(url.UserPassword("me", password).String())
	s.expectNoSecret(s.Run("run", "--once").Stderr)
	s.Expect(`SELECT id, v FROM psv_current.t`, "1|A")
	registry.Close()
	failsWith("connection refused")
}

func TestRunPrintsNoValues(t *testing.T) {
	s := newSite(t, `
tables: {t: {key: [id]}, f: {key: [id], columns: {n: integer}}}
sources:
  s: {table: t, debezium: {topic: t}}
  f: {file: {match: "*.csv"}, max_rejected: 1}`)
	dropFiles := func(month string) {
		s.Write("data/input/rejected_2025-"+month+"-01.csv", "id,n\nk,1\nj,"+secret+"\n")
		s.Write("data/input/held_2025-"+month+"-02.csv", "id,n\n"+secret+",1\n"+secret+",2\n")
	}
	dropFiles("01")
	s.send("t", insert(1, v("A")), event{key: idOf(2), bare: true, value: "{" + secret})
	s.refused(1, "is held", "1 rejected")
	s.Expect(`SELECT count(*) FROM red.loads WHERE status = 'held' AND reason LIKE '%`+secret+`%'`, "1")

	dropFiles("02")
	run := s.Start("run")
	run.AwaitLog("load held")
	run.AwaitLog("loaded with rejected rows")
	// What users add to a table can make PostgreSQL quote a value.
	s.exec(`ALTER TABLE psa.t ADD CONSTRAINT numeric CHECK (v::integer > 0) NOT VALID`)
	s.send("t", insert(3, v(secret)))
	run.AwaitLog("SQLSTATE 22P02")
	s.exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE check_violation USING MESSAGE = NEW.v; END $$;
		CREATE TRIGGER refuse BEFORE INSERT ON psa.t FOR EACH ROW EXECUTE FUNCTION refuse()`)
	run.AwaitLog("SQLSTATE 23514")
	run.Kill()
	s.expectNoSecret(run.Log())
	s.refused(1, "redstream: writing rows of table t", "SQLSTATE 23514")
}
