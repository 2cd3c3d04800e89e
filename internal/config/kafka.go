package config

import (
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Kafka says where the staging topic lives.
type Kafka struct {
	// Brokers is empty for the embedded broker.
	Brokers    []string
	Partitions int
	// Replication and RetentionDays are zero unless the file sets them: a default never changes a topic that exists.
	Replication, RetentionDays int
	// TLS and SASL are nil if they are not used.
	TLS  *TLS
	SASL *SASL
}

// TLS names PEM files by their absolute paths. Only the commands that use Kafka read them.
type TLS struct {
	// CA is empty for the system's roots.
	CA string
	// Cert and Key are both empty without a client certificate.
	Cert, Key string
}

// SASL is a login to the brokers.
type SASL struct{ Mechanism, User, Password string }

// The SASL mechanisms, as Kafka spells them.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
)

func readKafka(v value, dir string) *Kafka {
	if !v.isSet() {
		return nil
	}
	field := v.fields("brokers", "partitions", "replication", "retention_days", "tls", "sasl")
	kafka := &Kafka{
		Brokers:       readBrokers(field("brokers")),
		Partitions:    field("partitions").integer(DefaultPartitions, 1, MaxPartitions),
		Replication:   field("replication").integer(0, 1, 100),
		RetentionDays: field("retention_days").integer(0, 1, 36500),
		TLS:           readTLS(field("tls"), dir),
		SASL:          readSASL(field("sasl")),
	}
	for _, name := range []string{"replication", "retention_days", "tls", "sasl"} {
		if field(name).isSet() && len(kafka.Brokers) == 0 {
			field(name).fail("the embedded broker has no use for this: add `brokers:`, or remove the field")
		}
	}
	if kafka.SASL != nil && kafka.SASL.Mechanism == Plain && !field("tls").isSet() {
		field("sasl").fail("PLAIN without TLS sends the password in the clear: add `tls: true` beside `sasl`, or `tls: false` to accept that")
	}
	return kafka
}

func readBrokers(v value) (brokers []string) {
	for _, item := range v.items() {
		// One variable often holds all brokers, as bootstrap.servers does.
		for broker := range strings.SplitSeq(item.text(""), ",") {
			broker = strings.TrimSpace(broker)
			if !isBrokerAddress(broker) {
				item.fail("write each broker as host:port, with no scheme or user")
			}
			brokers = append(brokers, broker)
		}
	}
	if v.isSet() && len(brokers) == 0 {
		v.fail("the list is empty: name a broker, or remove the field to use the embedded one")
	}
	return brokers
}

func isBrokerAddress(address string) bool {
	if address == "" || strings.ContainsAny(address, "/@ ") {
		return false
	}
	if !strings.Contains(address, ":") {
		return true // the client takes Kafka's usual port
	}
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && host != "" && number != 0
}

func readTLS(v value, dir string) *TLS {
	if !v.isSet() {
		return nil
	}
	if v.node.Kind != yaml.MappingNode {
		switch v.text("") {
		case "true":
			return &TLS{}
		case "false":
		default:
			v.fail("write true, false, or files as in {ca: ca.pem, cert: client.pem, key: client.key}")
		}
		return nil
	}
	field := v.fields("ca", "cert", "key")
	files := &TLS{CA: readPath(field("ca"), dir), Cert: readPath(field("cert"), dir), Key: readPath(field("key"), dir)}
	if (files.Cert == "") != (files.Key == "") {
		v.fail("a client certificate needs both `cert` and `key`; they may name the same file")
	}
	return files
}

func readPath(v value, dir string) string {
	path := v.text("")
	if strings.Contains(path, "-----BEGIN") {
		v.fail("give the path of a file, not its content")
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func readSASL(v value) *SASL {
	if !v.isSet() {
		return nil
	}
	known := []string{"mechanism", "user", "password"}
	if v.node.Kind == yaml.MappingNode {
		// After a comma, YAML takes the rest of a password for a name, which no message may quote.
		for pair := range slices.Chunk(v.node.Content, 2) {
			if _, likely := nearest(pair[0].Value, known); !likely && pair[0].Tag != "!!merge" {
				v.fail("a field is not %s: correct it, and put a password that has punctuation in quotes", either(known))
			}
		}
	}
	field := v.fields(known...)
	mechanisms := []string{Plain, ScramSHA256, ScramSHA512}
	sasl := &SASL{
		Mechanism: strings.ToUpper(field("mechanism").required(either(mechanisms))),
		User:      field("user").required("the user's name"),
		Password:  field("password").required("the password, best as ${VARIABLE}"),
	}
	if !slices.Contains(mechanisms, sasl.Mechanism) {
		field("mechanism").fail("%q is not supported: write %s", field("mechanism").written(), either(mechanisms))
	}
	return sasl
}
