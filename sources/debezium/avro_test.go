package debezium_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"redstream/sources/debezium"
)

// framed puts body under schema id 1.
func framed(body string) debezium.Message { return message("", "\x00\x00\x00\x00\x01"+body) }

func rowOf(typ string) sr.Schema {
	return sr.Schema{Schema: `{"type":"record","name":"Value","fields":[{"name":"v","type":` + typ + `}]}`}
}

func TestAvroSchemas(t *testing.T) {
	for _, c := range []struct{ name, typ, body, want string }{
		{"decimal without a scale", `{"type":"bytes","logicalType":"decimal","precision":4}`, "\x02\xff", "v=-1"},
		{"negative scale", `{"type":"bytes","logicalType":"decimal","precision":4,"scale":-2}`, "\x02\x05", "v=500"},
		{"fixed decimal", `["null",{"type":"fixed","name":"F","size":2,"logicalType":"decimal","scale":1}]`, "\x02\x01\x00", "v=25.6"},
		{"date", `{"type":"int","logicalType":"date"}`, "\x02", "v=1970-01-02"},
		{"enum", `[{"type":"enum","name":"E","symbols":["a","b"]},"null"]`, "\x00\x02", "v=b"},
		{"map", `{"type":"map","values":"string"}`, "\x04\x02b\x02\x07\x02a\x02\"\x00", `v={"a":"\"","b":"\u0007"}`},
		{"invalid UTF-8", `"string"`, "\x02\xff", `v=? ! field "v": holds invalid UTF-8...`},
		{"huge array", `{"type":"array","items":"int"}`, "\xfe\xff\xff\xff\x0f", " ! the message does not match..."},
		{"cut short", `"string"`, "\x08a", " ! the message does not match..."},
		{"too long", `"int"`, "\x02\x02", " ! the message does not match..."},
		{"wide union", `["null","int","string"]`, "\x00", ` ! schema id 1: ...field "v": a union...`},
		{"recursive", `["null","Value"]`, "\x00", ` ! schema id 1: ...recursive...`},
	} {
		t.Run(c.name, func(t *testing.T) {
			// srfake refuses some of what Java's converters register.
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if err := json.NewEncoder(w).Encode(rowOf(c.typ)); err != nil {
					t.Error(err)
				}
			}))
			defer server.Close()
			expect(t, describe(decode(t, debezium.NewDecoder(debezium.Options{Registry: server.URL}), framed(c.body))), c.want)
		})
	}
}

func TestAvroReferences(t *testing.T) {
	registry := srfake.New()
	defer registry.Close()
	registry.SeedSchema("row", 1, 2, rowOf(`"int"`))
	registry.SeedSchema("event", 1, 1, sr.Schema{
		Schema:     `{"type":"record","name":"t.Envelope","fields":[{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}]}`,
		References: []sr.SchemaReference{{Name: "Value", Subject: "row", Version: 1}},
	})
	decoder := debezium.NewDecoder(debezium.Options{Registry: registry.URL()})
	expect(t, describe(decode(t, decoder, framed("\x02\x0e\x02c"))), "v=7")
}

func TestAvroThatNoRetryMends(t *testing.T) {
	registry := srfake.New()
	defer registry.Close()
	expectAll(t, debezium.NewDecoder(debezium.Options{Registry: registry.URL()}),
		[]debezium.Message{framed("\x02"), message("", "\x00\x00"), message("", "\x00\xff\xff\xff\xff")},
		" ! schema id 1: not in the registry...", " ! ...as-confluent=true...", " ! ...as-confluent=true...")
	expect(t, describe(decode(t, debezium.NewDecoder(debezium.Options{}), framed("\x02"))), " ! ...set the source's registry...")
}

func TestRegistryFailuresAreErrors(t *testing.T) {
	registry := srfake.New(srfake.WithAuth("Basic " + base64.StdEncoding.EncodeToString([]byte("user:right"))))
	defer registry.Close()
	registry.SeedSchema("row", 1, 1, rowOf(`"int"`))
	as := func(password string) string {
		return strings.Replace(registry.URL(), "://", "://user:"+password+"@", 1)
	}
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()

	for _, address := range []string{as("secret"), as("right") + "/elsewhere", as("secret%"), hangsUp.URL} {
		decoder := debezium.NewDecoder(debezium.Options{Registry: address})
		for _, m := range []debezium.Message{framed("\x02"), {Key: framed("\x02").Value}} {
			if change, err := decoder.Decode(t.Context(), m); err == nil || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s gives %s and the error %v", address, describe(change), err)
			}
		}
	}

	decoder := debezium.NewDecoder(debezium.Options{Registry: as("right")})
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	if _, err := decoder.Decode(t.Context(), framed("\x02")); err == nil {
		t.Error("an outage gives no error")
	}
	registry.ClearInterceptors()
	expect(t, describe(decode(t, decoder, framed("\x02"))), "v=1")
}
